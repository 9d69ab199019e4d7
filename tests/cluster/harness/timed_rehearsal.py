"""The part of tests/benchmarks/rehearsal.py that runs inside the sandbox. It prints each run's seconds as JSON."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.cluster.harness.busy_cluster import run
from tests.cluster.harness.changing import sandbox_primary
from tests.cluster.harness.reviewing import change_of, review

ETC, STATE, BARE = Path("/etc/slurm"), Path("/var/lib/slurm/slurmctld"), Path("/var/lib/slurm/bare")
PORT = 16817
RUNS = 3
_PR_SET_CHILD_SUBREAPER = 36


def give_each_job_a_folder():
    """As sbatch does. These jobs were split off arrays, whose tasks share one."""
    for number in run("squeue", "-h", "-O", "JobID").split():
        (STATE / f"hash.{int(number) % 10}/job.{number}").mkdir(parents=True, exist_ok=True)
    run("chown", "-R", "slurm:", STATE)


def prepare_bare_start():
    own = {"SlurmctldPort": PORT, "StateSaveLocation": BARE / "state"}
    # No slurmdbd listens on that port, so slurmctld starts on its cache.
    own |= {"AccountingStoragePort": 1, "SlurmctldPidFile": BARE / "pid", "SlurmctldLogFile": BARE / "log"}
    shutil.copytree(ETC, BARE)
    lines = [line for line in (ETC / "slurm.conf").read_text().splitlines() if line.partition("=")[0] not in own]
    lines += [f"{key}={value}" for key, value in own.items()]
    (BARE / "slurm.conf").write_text("\n".join([*lines, ""]))
    # The time that scontrol takes to read the nodes is no part of the floor.
    (BARE / "client.conf").write_text(
        f"ClusterName=lab\nSlurmctldHost=head(127.0.0.1)\nSlurmctldPort={PORT}\nSlurmUser=slurm\n"
    )
    run("cp", "-a", STATE, BARE / "state")
    run("chown", "slurm:", BARE)


@contextlib.contextmanager
def timing(name, into):
    def cpu_seconds():
        # A killed slurmctld outlives its parent, and counts only once it is waited for.
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        return sum(os.times()[:4])

    cpu, start = cpu_seconds(), time.perf_counter()
    yield
    into[name] = time.perf_counter() - start
    time.sleep(1)
    into[f"{name}_cpu"] = cpu_seconds() - cpu


@contextlib.contextmanager
def started(*argv, conf=BARE / "slurm.conf"):
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(argv, env={**os.environ, "SLURM_CONF": str(conf)}, start_new_session=True, **quiet)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None, process.args
        time.sleep(0.01)


def listens(port):
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def bare_slurmctld(with_scheduler=False):
    def ask(*argv):
        return run("env", f"SLURM_CONF={BARE}/client.conf", *argv, check=False)

    with started("slurmctld", "-D") as process:
        wait_for(process, lambda: listens(PORT) and ask("scontrol", "ping").endswith("is UP\n"))
        if with_scheduler:
            ask("scontrol", "update", "NodeName=cpu0101", "State=UNDRAIN")
            wait_for(process, lambda: not re.search(r"Total cycles: +0\n", ask("sdiag").partition("Backfill")[0]))


def bare_database():
    """An empty MariaDB that syncs nothing to the disk, and a slurmdbd on it."""
    folder = Path(tempfile.mkdtemp(dir=BARE))
    options = ["--no-defaults", "--user=root", f"--datadir={folder}/data", "--debug-no-sync", "--skip-ssl"]
    options += ["--innodb-flush-method=nosync", "--innodb-log-file-size=16M"]
    run("mariadb-install-db", *options)
    settings = "DbdHost=localhost DbdPort=16819 StorageType=accounting_storage/mysql StorageHost=127.0.0.1"
    settings += f" StoragePort=13306 StorageLoc=test PidFile={folder}/pid"
    (folder / "slurmdbd.conf").write_text(settings.replace(" ", "\n") + "\n")
    (folder / "slurmdbd.conf").chmod(0o600)
    with started("mariadbd", *options, f"--socket={folder}/socket", "--port=13306", "--skip-grant-tables") as server:
        wait_for(server, lambda: listens(13306))
        with started("slurmdbd", "-D", conf=folder / "slurm.conf") as slurmdbd:
            wait_for(slurmdbd, lambda: listens(16819))


def one_run(primary, change, floor):
    seconds = {}
    run("cp", "-p", *(path for path in STATE.iterdir() if path.is_file()), BARE / "state", check=False)
    with timing("floor", seconds):
        floor()
    with timing("work", seconds):
        found = review(primary, change)
    assert not found["warnings"], found
    return {**seconds, "jobs": int(re.search(r"lost nothing \(jobs: ([\d,]+)", found["summary"])[1].replace(",", ""))}


def main():
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    give_each_job_a_folder()
    prepare_bare_start()
    primary, text = sandbox_primary(), (ETC / "slurm.conf").read_text()
    limit = [{"name": "normal", "max_tres_per_job": {"cpu": 4096}}]
    cases = {
        "setting": ({"slurm.conf": text + "KillWait=60\n"}, None, bare_slurmctld),
        "partition": (
            {"slurm.conf": text.replace("Default=YES", "Default=YES MaxNodes=50")},
            None,
            lambda: bare_slurmctld(True),
        ),
        "limit": ({"slurm.conf": text}, limit, lambda: (bare_database(), bare_slurmctld(True))),
    }
    changes = {name: (change_of(primary, files, qos=qos), floor) for name, (files, qos, floor) in cases.items()}
    print(json.dumps({name: [one_run(primary, *case) for _ in range(RUNS)] for name, case in changes.items()}))


if __name__ == "__main__":
    main()
