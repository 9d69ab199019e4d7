"""What a busy cluster holds. This runs inside a sandbox, and uses nothing of the collection."""

import bisect
import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from tests.cluster.harness.waiting import wait_until

LOGS = Path("/var/log/slurm")
# The nodes have their own files, since they get a change before the controller does.
NODES_FOLDER = Path("/cluster/work/nodes")
USERS = ("ann", "bob", "cy")
STARTED = ("RUNNING", "SUSPENDED")
STEPPING = ("plain", "two-nodes", "gpu")
_read_so_far, _offsets = {}, {}  # of each log


def run(*argv, user=None, check=True):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, user=user, group=user, timeout=120)
    if check and done.returncode:
        raise RuntimeError(f"{argv}: {done.stdout}{done.stderr}")
    return done.stdout


def expanded(hostlist):
    names = set()
    for prefix, ranges in re.findall(r"([^,\[]+)(?:\[([^\]]*)\])?", hostlist.replace("(null)", "")):
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges.partition("%")[0]):
            names |= {f"{prefix}{n}" for n in range(int(first), int(last or first) + 1)}
        names |= set() if ranges else {prefix}
    return names


def _processes(program):
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            with open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
                words = file.read().decode().split("\0")[:-1]
            if words and os.path.basename(words[0]).removesuffix("-wlm") == program:
                yield int(pid), words


class Daemon:
    """slurmctld, or a node's slurmd. It is found by its arguments, since a reconfigure may give it a new process."""

    def __init__(self, name):
        self.name = name
        self.argv = ["slurmctld", "-D"] if name == "slurmctld" else ["slurmd", "-D", "-N", name]

    def pids(self):
        return [pid for pid, words in _processes(self.argv[0]) if words[1:] == self.argv[1:]]

    def start(self):
        own = {} if self.name == "slurmctld" else {"SLURM_CONF": str(NODES_FOLDER / "slurm.conf")}
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["setsid", "--fork", *self.argv], env={**os.environ, **own}, check=True, **quiet)
        # One that refuses its files may be gone before it is seen.
        with contextlib.suppress(TimeoutError):
            wait_until(self.pids, self.name, timeout=5)

    def send(self, number):
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self):
        self.send(signal.SIGTERM)
        wait_until(lambda: not self.pids(), f"{self.name} to end")


def write_nodes_files(shape):
    NODES_FOLDER.mkdir(exist_ok=True)
    for name, text in {**shape.files(), "cgroup.conf": Path("/etc/slurm/cgroup.conf").read_text()}.items():
        (NODES_FOLDER / name).write_text(text)


class Job(NamedTuple):
    kind: str
    state: str
    restarts: str
    nodes: set
    reason: str
    pid: int | None
    qos: str

    @property
    def is_alive(self):
        return self.state in (*STARTED, "PENDING")


class Look(NamedTuple):
    jobs: dict  # by id, each task of an array apart
    nodes: dict  # the state and the reason
    reservations: dict  # the nodes, and whether they are by definition all of a partition's
    partitions: dict  # the state

    @property
    def drains(self):
        return {name for name, (state, reason) in self.nodes.items() if reason and re.search("DRAIN|DOWN", state)}


def _shown(what):
    lines = run("scontrol", "--all", "--oneliner", "show", what).splitlines()
    return [dict(re.findall(r"(?:^| )(\w+)=(.*?)(?= +\w+=| *$)", line)) for line in lines if "Name=" in line]


def job_processes():
    """A job's command is `sleep 9999 JOB_NUMBER`."""
    return {words[2]: pid for pid, words in _processes("sleep") if len(words) == 3}


def jobs():
    fields = ("JobArrayID", "JobID", "Name", "State", "RestartCnt", "NodeList", "Reason", "QOS")
    text = run("squeue", "--all", "-h", "-t", "all", "-O", ",".join(f"{field}:|" for field in fields))
    pids, found = job_processes(), {}
    for line in text.splitlines():
        job, number, kind, state, restarts, nodes, reason, qos, _ = line.split("|")
        # With --array, squeue leaves out the tasks beyond its own MaxArraySize.
        for task in sorted(expanded(job)):
            found[task] = Job(kind, state, restarts, expanded(nodes), reason, pids.get(number), qos)
    return found


def look():
    return Look(
        jobs(),
        {
            node["NodeName"]: (node["State"], node.get("Reason", "").partition("[")[0].strip())
            for node in _shown("nodes")
        },
        {r["ReservationName"]: (expanded(r["Nodes"]), "PART_NODES" in r["Flags"]) for r in _shown("reservations")},
        {partition["PartitionName"]: partition["State"] for partition in _shown("partitions")},
    )


def really_lost(before, after):
    """What became of each job, drain and reservation that did not go on as it was."""
    lost = {f"drain {name}": before.nodes[name][1] for name in before.drains - after.drains}
    for name, (nodes, follows_partition) in before.reservations.items():
        if name not in after.reservations:
            lost[f"reservation {name}"] = "gone"
        elif len(after.reservations[name][0]) < len(nodes) and not follows_partition:
            lost[f"reservation {name}"] = "smaller"
    for name, job in before.jobs.items():
        if job.is_alive and (fate := _fate(job, after.jobs.get(name))):
            lost[f"job {name}"] = f"{job.kind}, {job.state} on {','.join(sorted(job.nodes))}: {fate}"
    return lost


def _fate(job, now):
    if not now:
        return "gone"
    if not now.is_alive or now.restarts != job.restarts or (job.state in STARTED and now.state not in STARTED):
        return f"{now.state} ({now.reason})"
    if job.state in STARTED and not now.nodes >= job.nodes:
        return "has fewer nodes"
    return "its process is gone" if job.pid and now.pid != job.pid else ""


def log_since(start, name="slurmctld"):
    """The lines from the time `start`, which is written as in the log."""
    path = LOGS / f"{name}.log"
    lines = []
    with contextlib.suppress(FileNotFoundError), path.open(errors="replace") as file:
        lines = _read_so_far.setdefault(name, [])
        file.seek(_offsets.get(name, 0))
        lines += [line for line in file.read().splitlines() if line[:1] == "["]
        _offsets[name] = file.tell()
    return lines[bisect.bisect_left(lines, start, key=lambda line: line[1:24]) :]


def log_time():
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(now)) + f".{int(now % 1 * 1000):03}"


def await_registration(names, since, relaunched):
    """Until the controller has heard from each, and of those that are `relaunched` from the new process."""

    def has_registered(name, log):
        starts = [line[1:24] for line in log_since(since, f"slurmd-{name}") if "slurmd started on" in line]
        if name in relaunched and not starts:
            return False
        heard = (line[1:24] for line in log if re.search(rf"registration (complete for |node=){name}\b", line))
        return max(heard, default="") >= max([since, *starts])

    waiting = set(names)

    def all_have():
        log = [line for line in log_since(since) if "registration" in line]
        waiting.difference_update([name for name in waiting if has_registered(name, log)])
        return not waiting

    wait_until(all_have, lambda: f"{waiting} to register")


def _await_scheduler():
    since = log_time()
    wait_until(lambda: any("scheduler for full queue" in line for line in log_since(since)), "the scheduler")


def settled_look():
    """Once the scheduler has run, each job that it started has its process, and nothing moves."""
    _await_scheduler()
    looks = [None]

    def is_still():
        looks.append(jobs())
        starting = any(job.state == "RUNNING" and not job.pid for job in looks[-1].values())
        return looks[-1] == looks[-2] and not starting

    # A job may be left without a process for good, which is a loss.
    with contextlib.suppress(TimeoutError):
        wait_until(is_still, "the jobs", timeout=15)
    return look()


def failed_steps(before, after):
    """Have the jobs of STEPPING run their first step, and return those whose step fails."""
    asked = [
        name
        for name, job in before.jobs.items()
        if job.kind in STEPPING
        and job.pid
        and not _fate(job, after.jobs.get(name))
        and after.jobs[name].state == "RUNNING"
    ]
    for name in asked:
        Path(f"step-{name}").write_text("go\n")
    results = [Path(f"step-{name}.status") for name in asked]
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: all(path.exists() and path.read_text() for path in results), "the steps", timeout=60)
    outputs = {name: path.read_text() if path.exists() else "" for name, path in zip(asked, results, strict=True)}
    return {name: output for name, output in outputs.items() if not output.endswith("status 0\n")}


def never_starting(names, trusts_reasons=True):
    """Empty and repair the cluster, and let these pending jobs run. Return the reason of each that never starts.

    Each job that starts is ended at once. Those that never start are left held.
    """

    def alive():
        return {
            name.partition("_")[0]: job
            for name, job in sorted(jobs().items(), key=lambda item: item[1].state)
            if job.is_alive or job.state == "COMPLETING"
        }

    now, waiting = look(), {name.partition("_")[0] for name in names}
    # An update would give such a job another account or QOS.
    pending = {name.partition("_")[0]: job for name, job in now.jobs.items() if job.state == "PENDING"}
    # On 26.05, a job that has lost its QOS may still show another reason.
    reasons = ((name, "InvalidQOS" if job.qos == "(null)" else job.reason) for name, job in pending.items())
    never = {name: text for name, text in reasons if trusts_reasons and name in waiting and text.startswith("Invalid")}
    waiting -= never.keys()
    since = log_time()
    run("scancel", "--state=RUNNING", check=False)
    run("scancel", "--state=SUSPENDED", check=False)
    for name in alive().keys() - waiting - never.keys():
        run("scancel", name, check=False)
    for name in waiting:
        run("scontrol", "update", f"JobId={name}", "Dependency=", "ReservationName=", "StartTime=now", check=False)
        run("scontrol", "release", name, check=False)
    for name in now.reservations:
        run("scontrol", "delete", f"ReservationName={name}", check=False)
    for name in now.drains:
        run("scontrol", "update", f"NodeName={name}", "State=RESUME", check=False)
    closed = {name: state for name, state in now.partitions.items() if state != "UP"}
    for name in closed:
        run("scontrol", "update", f"PartitionName={name}", "State=UP")
    quiet_rounds = 0
    while waiting:
        _await_scheduler()
        found = alive()
        started = [name for name, job in found.items() if job.state in STARTED]
        # On 22.05, a job that has lost its nodes may be COMPLETING for ever.
        is_busy = any(job.state != "PENDING" and job.nodes for job in found.values()) or "*" in run(
            "sinfo", "--all", "-h", "-o", "%t"
        )
        # A job may start and be preempted between two looks.
        allocated = re.findall(r"(?:Allocate|Started) JobId=(\d+)", "\n".join(log_since(since)))
        started += waiting.intersection(found, allocated)
        waiting = waiting.intersection(found).difference(started)
        quiet_rounds = 0 if is_busy else quiet_rounds + 1
        if started:
            run("scancel", *started, check=False)
        if quiet_rounds == 2:
            reasons = {name: found[name].reason for name in waiting}
            blocking = {
                name: text
                for name, text in reasons.items()
                if not text.startswith(("Priority", "Nodes required", "ReqNodeNotAvail"))
            } or reasons
            for name in blocking:
                run("scontrol", "hold", name, check=False)
            never, waiting, quiet_rounds = {**never, **blocking}, waiting - blocking.keys(), 0
    for name, state in closed.items():
        run("scontrol", "update", f"PartitionName={name}", f"State={state}")
    return never


def cancel_all():
    for user in USERS:
        run("scancel", f"--user={user}", check=False)
