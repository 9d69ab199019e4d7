"""A month of generated jobs on real Slurm, with a clock that jumps a few hours at a time."""

import random
import shlex
import shutil
import time

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.debian import unpacked

HOUR = 3600
DAYS = 31
# Each account's users, its share of the jobs, and the kinds of job that it runs.
ACCOUNTS = {
    "language": (["lang1", "lang2", "lang3"], 5, ["pretrain", "finetune", "finetune", "evaluate"]),
    "vision": (["vis1", "vis2"], 6, ["segment", "segment", "evaluate", "finetune"]),
    "biology": (["bio1", "bio2", "bio3"], 5, ["fold", "fold", "align"]),
    "physics": (["phys1", "phys2"], 4, ["lattice", "lattice", "segment"]),
    "climate": (["clim1"], 1, ["ocean"]),
    "teaching": (["class1"], 2, ["notebook"]),
}
DEPARTMENTS = {"ai": ["language", "vision"], "science": ["biology", "physics", "climate"]}
# sbatch's options, and the usual length in hours.
KINDS = {
    "pretrain": ("-p gpu -N2 --gres=gpu:h100:8 --ntasks-per-node=8 -c12", 50),
    "finetune": ("-p gpu --gres=gpu:h100:4 -c32", 16),
    "evaluate": ("-p gpu --gres=gpu:a100:1 -c8", 8),
    "segment": ("-p gpu --gres=gpu:a100:4 -c64", 28),
    "fold": ("-p gpu --gres=gpu:a100:2 -c16", 24),
    "notebook": ("-p gpu --gres=gpu:a100:1 -c4", 6),
    "align": ("-p cpu -c48", 18),
    "lattice": ("-p cpu -N2 --ntasks-per-node=128", 36),
    "ocean": ("-p cpu -N4 --ntasks-per-node=128", 80),
}
_SCRIPT = """\
#!/bin/sh
trap 'exit 0' USR1
trap 'exit 1' USR2
touch "/cluster/work/started/$SLURM_JOB_ID"
sleep infinity &
wait
"""


class ClockedCluster(SlurmCluster):
    """Every process inside reads the time through libfaketime, which starts a month behind."""

    behind = DAYS * 24 * HOUR

    def __init__(self, release):
        self._faked = []
        super().__init__(release)
        library = shutil.copy(next(unpacked("libfaketime").rglob("libfaketimeMT.so.1")), self.base)
        self.skip(0)
        self._faked = [f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={self.base}/clock", "FAKETIME_NO_CACHE=1"]
        self._faked += ["FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1"]

    def enter(self, user="root"):
        return [*super().enter(user), "env", *self._faked]

    def skip(self, seconds):
        self.behind = max(self.behind - seconds, 0)
        (self.base / "clock.new").write_text(f"-{self.behind}\n")
        (self.base / "clock.new").rename(self.base / "clock")


class Month:
    def __init__(self, cluster):
        self.cluster = cluster
        self.random = random.Random(11)
        self.hours_left = {}
        (cluster.work / "started").mkdir()
        (cluster.work / "started").chmod(0o777)
        cluster.run("sacctmgr", "-i", "add", "account", ",".join(DEPARTMENTS))
        for account, (users, _, _) in ACCOUNTS.items():
            parent = next((name for name, members in DEPARTMENTS.items() if account in members), "root")
            cluster.run("sacctmgr", "-i", "add", "account", account, f"parent={parent}")
            (cluster.work / account).mkdir()
            (cluster.work / account).chmod(0o777)
            for kind in KINDS:
                (cluster.work / account / f"{kind}.sh").write_text(_SCRIPT)
            for user in users:
                cluster.run("useradd", user)
            cluster.run("sacctmgr", "-i", "add", "user", ",".join(users), f"account={account}")
        cluster.run("sacctmgr", "-i", "add", "qos", "student", "MaxJobsPerUser=2")
        cluster.run("sacctmgr", "-i", "modify", "account", "teaching", "set", "QOS+=student")

    def run(self):
        events = self._events()
        while self.cluster.behind:
            while events and events[0][0] * HOUR >= self.cluster.behind:
                events.pop(0)[1]()
            weekend = time.gmtime(time.time() - self.cluster.behind).tm_wday >= 5
            for _ in range(self.random.randint(0, 2) if weekend else self.random.randint(4, 9)):
                account = self.random.choices(list(ACCOUNTS), [share for _, share, _ in ACCOUNTS.values()])[0]
                self._submit(account, self.random.choice(ACCOUNTS[account][2]))
            running = self._settle()
            seconds = self.random.randint(4 * HOUR, 8 * HOUR)
            self.cluster.skip(seconds)
            self._end_due(running, seconds / HOUR)
        self._last_queue()

    def _events(self):
        """Hours before the end, and what happens then."""

        def node(name, state, reason):
            return lambda: self.cluster.run("scontrol", "update", f"node={name}", f"state={state}", f"reason={reason}")

        return [
            (200, lambda: self._submit("biology", "fold", name="<b>données</b>", hours=1000)),
            (130, lambda: self._submit("language", "finetune", name="train|lr=0.1 UserId=root(0)", hours=1000)),
            (110, node("cpu11", "drain", "DIMM B2: correctable errors, ticket 4412")),
            (60, node("gpu07", "down", "Xid 79: GPU 2 has fallen off the bus")),
            (12, lambda: self._submit("teaching", "notebook", name="=1+1", hours=1000)),
            (9, node("cpu[03-04]", "drain", "BIOS update")),
        ]

    def _last_queue(self):
        failed = self._submit("physics", "lattice", "--hold")
        self._submit("physics", "lattice", f"--dependency=afterok:{failed}")
        self.cluster.run("scancel", failed)
        self._submit("vision", "evaluate", "--array=1-100%5", name="sweep")
        self._submit("biology", "align", "--hold", name="two\nlines")
        self._submit("climate", "ocean", "--time=30-00:00:00", name="spin-up")
        for limited in ("--qos=student", "--licenses=matlab:3"):
            for _ in range(3):
                self._submit("teaching", "align", "-c1", limited, hours=4)
        booking = ["StartTime=now+20days", "Duration=8:00:00", "Nodes=cpu[17-18]", "Accounts=teaching"]
        self.cluster.run("scontrol", "create", "ReservationName=workshop", *booking)
        for kind in ("pretrain", "pretrain", "finetune", "finetune"):
            self._submit("language", kind)
        self._settle()

    def _submit(self, account, kind, *more, name=None, hours=None):
        options, usual = KINDS[kind]
        # Jobs that the tests look for go to the head of the queue.
        options += "" if hours else " --nice=1000"
        length = hours or self.random.expovariate(1 / usual)
        # Now and then a job asks for too little time.
        limit = 300 if hours else max(1, int(length * (0.6 if self.random.random() < 0.04 else 1.5))) + 8
        argv = ["sbatch", "--parsable", f"--time={min(limit, 336)}:00:00", *shlex.split(options), *more]
        argv += ["-J", name or f"{kind}-{len(self.hours_left)}", "-D", f"/cluster/work/{account}"]
        job = self.cluster.run(
            *argv, f"/cluster/work/{account}/{kind}.sh", user=self.random.choice(ACCOUNTS[account][0])
        )
        self.hours_left[job.strip()] = length
        return job.strip()

    def _settle(self):
        """The running jobs, once they have begun: a jump of the clock would expire a message on its way."""

        def running():
            rows = [line.split()[:3] for line in self.cluster.run("squeue", "-h", "-o", "%A %T %r").splitlines()]
            jobs = [job for job, state, _ in rows if state == "RUNNING"]
            moving = any(state == "COMPLETING" or (state, reason) == ("PENDING", "None") for _, state, reason in rows)
            return not moving and all((self.cluster.work / "started" / job).exists() for job in jobs) and [jobs]

        time.sleep(1.2)
        return wait_until(running, self.cluster.logs)[0]

    def _end_due(self, running, hours):
        due = {"USR1": [], "USR2": []}
        for job in running:
            self.hours_left[job] -= hours
            if self.hours_left[job] <= 0:
                due["USR2" if self.random.random() < 0.08 else "USR1"].append(job)
        for signal, jobs in due.items():
            if jobs:
                # Slurm may have ended one at its time limit already.
                self.cluster.attempt("scancel", "--batch", f"--signal={signal}", *jobs)
