"""The part of tests/benchmarks/rehearsal.py that runs inside the sandbox. It prints each run's seconds as JSON."""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.difference import read_change
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.losses import at_risk
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.prediction import predict
from tests.cluster.harness.busy_cluster import run
from tests.cluster.harness.changing import sandbox_primary
from tests.cluster.harness.reviewing import plan_of

ETC, STATE, BARE = Path("/etc/slurm"), Path("/var/lib/slurm/slurmctld"), Path("/var/lib/slurm/bare")
PORT = 16817
RUNS = 5
_PR_SET_CHILD_SUBREAPER = 36


def give_each_job_a_folder():
    """As sbatch does. These jobs were split off arrays, whose tasks share one."""
    for number in run("squeue", "-h", "-O", "JobID").split():
        (STATE / f"hash.{int(number) % 10}/job.{number}").mkdir(parents=True, exist_ok=True)
    run("chown", "-R", "slurm:", STATE)


def prepare_bare_start():
    own = {"SlurmctldPort": PORT, "StateSaveLocation": BARE / "state"}
    own |= {"SlurmctldPidFile": BARE / "pid", "SlurmctldLogFile": BARE / "log"}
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


def bare_start():
    def answers():
        if f":{PORT:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
            return False
        return run("env", f"SLURM_CONF={BARE}/client.conf", "scontrol", "ping", check=False).endswith("is UP\n")

    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    env = {**os.environ, "SLURM_CONF": f"{BARE}/slurm.conf"}
    process = subprocess.Popen(["slurmctld", "-D"], env=env, start_new_session=True, **quiet)
    while not answers():
        assert process.poll() is None, (BARE / "log").read_text()
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)


def one_run(primary, change):
    seconds = {}
    run("cp", "-p", *(path for path in STATE.iterdir() if path.is_file()), BARE / "state", check=False)
    with timing("floor", seconds):
        bare_start()
    with timing("work", seconds):
        prediction = predict(primary, change)
    assert prediction.losses is not None, prediction.skipped or prediction.failure
    assert not prediction.losses
    return {**seconds, "jobs": len(at_risk(prediction.before).jobs)}


def main():
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    give_each_job_a_folder()
    prepare_bare_start()
    primary = sandbox_primary()
    change = read_change(primary, plan_of({"slurm.conf": (ETC / "slurm.conf").read_text() + "KillWait=60\n"}), {})
    print(json.dumps([one_run(primary, change) for _ in range(RUNS)]))


if __name__ == "__main__":
    main()
