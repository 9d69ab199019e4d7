"""The workload of tests/fixtures/workload, submitted to a real cluster."""

from tests.cluster.harness.sandbox import wait_until

REASON = "DIMM B2 | ticket=42 State=IDLE"
RUNNING_NAMES = ["train|lr=0.1 UserId=root(0)", "<b>données</b>", "=1+1", "cpu-only"]


def submit_workload(cluster, accounts=True):
    """Four running jobs, 103 pending and a drained node, on the standard four nodes."""
    if accounts:
        for account, user in (("physics", "daemon"), ("biology", "bin")):
            cluster.run("sacctmgr", "-i", "add", "account", account)
            cluster.run("sacctmgr", "-i", "add", "user", user, f"account={account}")
    folder = cluster.work / "my runs"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    (folder / "train.sh").write_text("#!/bin/sh\nexec sleep 9000\n")

    def submit(user, name, *options):
        return cluster.run("sbatch", "--parsable", "-J", name, *options, "/cluster/work/my runs/train.sh", user=user)

    cluster.run("scontrol", "update", "nodename=c02", "state=drain", f"reason={REASON}")
    submit("daemon", RUNNING_NAMES[0], "--gres=gpu:a100:3", "-c2", "-D", "/cluster/work/my runs")
    submit("bin", RUNNING_NAMES[1], "--gpus=h100:1")
    submit("bin", RUNNING_NAMES[2], "--gres=gpu:1", "-w", "g01", "--comment", "a b=c")
    submit("daemon", RUNNING_NAMES[3], "-w", "c01", "-n4")
    wait_until(lambda: cluster.run("squeue", "-h", "-o", "%T").split() == ["RUNNING"] * 4, cluster.logs)
    submit("daemon", "sweep", "--array=1-100%5", "--gres=gpu:a100:2")
    submit("bin", "two\nlines", "-H")
    submit("bin", "het", "-H", "-n1", "--gres=gpu:1", ":", "-n2")
    wait_until(lambda: "None" not in cluster.run("squeue", "-h", "-t", "PD", "-o", "%r"), "the scheduler's reasons")
