"""Looks at the cluster with Slurm's and the system's own commands. It shares no code with the collection."""

import collections
import gzip
import hashlib
import io
import json
import re
import tarfile
import time
from typing import NamedTuple

from tests.cluster.careless.inventories import CONTROLLER, HOSTS, NODES
from tests.cluster.careless.users import SHORT

_FINGERPRINT = """
find /etc/slurm /etc/munge /var/lib/dpkg/status -type f ! -name '.hpcops-lock*' ! -name .filler \
    -exec md5sum {} + 2> /dev/null | sort -k 2
for unit in slurmctld slurmdbd munge mariadb; do echo "$(systemctl show -P MainPID $unit) $unit"; done
# slurmd takes a new process id some time after an administrator's `scontrol reconfigure` has returned.
echo "$(systemctl show -P InvocationID slurmd) $(systemctl is-active slurmd) slurmd"
"""
_ACCOUNTS = "SELECT acct, user, qos, max_jobs, max_wall_pj, grp_wall FROM lab_assoc_table WHERE NOT deleted"
_ON_A_NODE = "ls /tmp | grep '^start[.]'; ps -eo args | grep '^slurmstepd: '; true"


class NoAnswerError(Exception):
    pass


class Job(NamedTuple):
    number: str
    state: str
    reason: str
    partition: str
    is_held: bool
    is_alive: bool  # whether its script runs on a node


class View(NamedTuple):
    jobs: dict  # by the id that users see
    starts: dict  # how often each job's script has started, by its number
    nodes: dict  # the reason of each node that is out of service, and else an empty text
    partitions: dict  # each partition's state
    reservations: set
    records: dict  # the start and the end of each job that has run and ended, by its number and submission time
    open_records: set  # the numbers of the jobs whose record has a start and no end
    next_job_id: int


class Observer:
    def __init__(self, hosts, backup_dir):
        self._hosts, self._backup_dir = hosts, backup_dir

    def view(self):
        """Wait until no job is starting or ending. Raises NoAnswerError."""
        deadline = time.monotonic() + 20
        while True:
            first = self._queue()
            on_nodes = "".join(self._hosts.run(node, "sh", "-c", _ON_A_NODE) for node in NODES)
            alive = set(re.findall(r"slurmstepd: \[(\d+)\.batch", on_nodes))
            is_steady = first == self._queue() and not any(row[2] == "COMPLETING" for row in first)
            starting = [row for row in first if row[2] == "RUNNING" and row[5] != "0" and row[1] not in alive]
            if (is_steady and all(re.search(r"\+[1-9]", row[0]) for row in starting)) or time.monotonic() > deadline:
                break
            time.sleep(0.5)
        jobs = {row[0]: Job(*row[1:5], row[5] == "0", row[1] in alive) for row in first}
        rows = self._rows("sacct", "-anXPD", "--starttime=now-2days", "--format=JobIDRaw,Submit,Start,End,NodeList")
        runs = [row[:4] for row in rows if row[4] != "None assigned"]
        return View(
            jobs,
            collections.Counter(re.findall(r"^start\.(\d+)\.", on_nodes, re.MULTILINE)),
            self.nodes(),
            dict(self._rows("sinfo", "-h", "-a", "-o", "%R|%a")),
            set(re.findall(r"^ReservationName=(\S+)", self._ask("scontrol", "show", "reservations"), re.MULTILINE)),
            {(job, submit): (start, end) for job, submit, start, end in runs if end != "Unknown"},
            {job for job, _, _, end in runs if end == "Unknown"},
            int(re.search(r"NEXT_JOB_ID += (\d+)", self._ask("scontrol", "show", "config")).group(1)),
        )

    def nodes(self):
        rows = self._rows("sinfo", "-h", "-a", "-N", "-o", "%N|%T|%E")
        return {name: reason if re.match("drain|down|fail|inval", state) else "" for name, state, reason in rows}

    def recorded(self):
        rows = self._rows("sacct", "-anXPD", "--starttime=now-2days", "--format=JobIDRaw,State")
        return {job: state.split()[0] for job, state in rows}

    def short_jobs(self, states):
        return self._ask("squeue", "-h", "-a", f"--name={SHORT}", f"--states={states}", "-o", "%i").split()

    def can_take_a_job(self):
        """Whether a node that is in service has an idle CPU."""
        return any(int(row[0].split("/")[1]) for row in self._rows("sinfo", "-h", "-p", "main", "-o", "%C"))

    def fingerprint(self):
        """Return lines for the files, packages, processes and accounts. This needs no daemon of Slurm."""
        texts = {host: self._hosts.run(host, "sh", "-c", _FINGERPRINT) for host in HOSTS}
        texts["database"] = self._hosts.attempt(CONTROLLER, "mariadb", "slurm_acct_db", "-e", _ACCOUNTS).stdout
        return {f"{host}: {line}" for host, text in texts.items() for line in text.splitlines()}

    def backups(self):
        """Return whether each undamaged backup is good: it has a database, and files that slurmctld can read."""
        found = {}
        for manifest in sorted(self._backup_dir.glob("l*/manifest.json")):
            text, pieces = json.dumps(json.loads(manifest.read_text())), list(manifest.parent.glob("*.gz.*"))
            if all(hashlib.sha256(piece.read_bytes()).hexdigest() in text for piece in pieces):
                files = b"".join(piece.read_bytes() for piece in sorted(manifest.parent.glob("controller.*")))
                with tarfile.open(fileobj=io.BytesIO(gzip.decompress(files))) as archive:
                    conf = next(member for member in archive if member.name.endswith("etc/slurm/slurm.conf"))
                    has_typo = b"\nKillWiat=60\n" in archive.extractfile(conf).read()
                found[manifest.parent.name] = any(manifest.parent.glob("database.*")) and not has_typo
        return found

    def _queue(self):
        rows = self._rows("squeue", "-h", "-a", "-r", "-o", "%i|%A|%T|%r|%P|%Q|%j")
        return sorted([*row[:5], "0" if row[5] == "0" else ""] for row in rows if row[6] != SHORT)

    def _rows(self, *argv):
        return [line.split("|") for line in self._ask(*argv).splitlines()]

    def _ask(self, *argv):
        done = self._hosts.attempt(CONTROLLER, *argv)
        if done.returncode:
            raise NoAnswerError(f"{argv[0]} fails: {done.stderr.strip()[-300:]}")
        return done.stdout
