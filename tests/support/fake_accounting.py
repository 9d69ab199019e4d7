"""A runner that fakes slurmdbd and the queue. tests/cluster/test_billing.py runs the same checks on real Slurm."""

import calendar
import dataclasses
import time

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Result, Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.closing import CloseRequest, close_month
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.query import UsageOptions, query_usage
from tests.support.captures import node_line

HOUR, DAY = 3600, 86400


def utc(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%dT%H:%M:%S" if "T" in text else "%Y-%m-%d"))


@dataclasses.dataclass
class Job:
    id: int
    start: int
    end: int | None
    account: str = "physics"
    user: str = "alice"
    partition: str = "cpu"
    tres: str = "cpu=1,node=1"
    state: str = "COMPLETED"
    suspended: tuple = ()  # the start and end of the suspension
    utilization: int | None = None
    nodes: str = "n1"
    lost: bool = False  # the controller no longer knows the job
    submit: int = 0
    limit: str = "UNLIMITED"
    cpu_time: str = "00:00:00"
    peak: int = 0  # bytes
    qos: str = "normal"
    reservation: str = ""
    eligible: bool = True  # whether the record has an Eligible time

    def __post_init__(self):
        self.submit = self.submit or self.start

    @property
    def cpus(self):
        return int(dict(item.split("=") for item in self.tres.split(","))["cpu"])

    def seconds(self, since, until):
        def overlap(start, end):
            return max(0, min(end or until, until) - max(start, since))

        return overlap(self.start, self.end) - (overlap(*self.suspended) if self.suspended else 0)


class FakeAccounting(Runner):
    def __init__(self, now, jobs=()):
        super().__init__(timeout=5)
        self.now, self.jobs = now, list(jobs)
        self.tree = {"root": "", "science": "root", "physics": "science", "biology": "science", "arts": "root"}
        self.settings = {"ClusterName": "lab", "AccountingStorageTRES": "gres/gpu,gres/gpu:a100,gres/gpuutil"}
        self.dbd_settings, self.gres = {}, {}
        self.windows = []  # the time windows of sacct queries
        self.utilization_windows = []  # the time windows of sreport queries
        self.sums_since = 0  # PurgeUsageAfter has removed the rollups before this time
        self.summed = None  # the jobs at slurmdbd's last rollup, if it is behind
        self.reservations = []  # each with its id, start, end and CPUs
        self.deleted = {}  # the parents of deleted accounts
        self.backlog = 0
        self.sreport_fails = False

    def usage(self, check_mode=False, **options):
        given = {
            **dict.fromkeys(UsageOptions._fields),
            "low_gpu_utilization": 10,
            "max_rows": 0,
            "timezone": "UTC",
            **options,
        }
        given["store"] = given["store"] and str(given["store"])
        figures, notes = query_usage(UsageOptions(**given), SlurmClient(self), self.now, check_mode)
        return {**figures, "notes": notes}

    def close(self, month, store, rates, check_mode=False, budgets=(), timezone="UTC", **options):
        request = CloseRequest(month, str(store), rates, timezone, **options)
        return close_month(request, SlurmClient(self), lambda: budgets, self.now, check_mode)

    def attempt(self, argv, stdin="", env=None):
        if argv[0] == "sreport" and self.sreport_fails:
            return Result(argv, 1, "", "sreport: error: Problem talking to the database")
        if stdin:
            return Result(argv, 0, "".join(map(self._utilization, stdin.splitlines())), "")
        return Result(argv, 0, "".join(f"{line}\n" for line in getattr(self, f"_{argv[0]}")(argv[1:])), "")

    def stream(self, argv, env=None):
        yield self.run(argv).encode()

    def _scontrol(self, words):
        if "nodes" in words:
            return [node_line(name, gres=gres).rstrip("\n") for name, gres in self.gres.items()]
        if "partitions" in words:
            return ["No partitions in the system"]
        fixed = {"SLURM_VERSION": "24.11.5", "AccountingStorageType": "accounting_storage/slurmdbd"}
        return [f"{key} = {value}" for key, value in {**fixed, **self.settings}.items()]

    def _sacctmgr(self, words):
        if "config" in words:
            return ["SlurmDBD configuration:", *(f"{key} = {value}" for key, value in self.dbd_settings.items())]
        if "reservation" in words:
            return [f"{number}|{start}|{end}||cpu={cpus}" for number, start, end, cpus in self.reservations]
        if "qos" in words:
            return ["normal", "scavenger"]
        tree = {**self.deleted, **self.tree} if "withdeleted" in words else self.tree
        return [f"{account}|{parent}" for account, parent in tree.items()] if "association" in words else []

    def _sdiag(self, _):
        return [f"DBD Agent queue size: {self.backlog}"]

    def _squeue(self, _):
        return [f"{job.id} {job.submit} RUNNING {job.start}" for job in self.jobs if job.end is None and not job.lost]

    def _allocated(self, since, until):
        jobs = (job for job in (self.jobs if self.summed is None else self.summed) if job.eligible)
        reserved = sum(cpus * max(0, min(end, until) - max(start, since)) for _, start, end, cpus in self.reservations)
        return reserved + sum(job.cpus * job.seconds(since, until) for job in jobs if not job.reservation)

    def _sreport(self, words):
        options = dict(word.partition("=")[::2] for word in words)
        return [self._allocated(utc(options["start"]), utc(options["end"]))]

    def _utilization(self, question):
        """Answer for a cluster with 100 CPUs. Times are local."""
        options = dict(word.partition("=")[::2] for word in question.split())
        since, until = (int(time.mktime(time.strptime(options[key], "%Y-%m-%dT%H:%M:%S"))) for key in ("start", "end"))
        used = self._allocated(since, until) if since >= self.sums_since else 0
        if "AccountUtilizationByUser" in options:
            return f"Cluster/Account/User Utilization {since} - {until - 1}\nroot||{used}\n"
        self.utilization_windows.append((since, until))
        rows = f"cpu|{used}|0|0|0|{100 * (until - since) - used}\n" if since >= self.sums_since else ""
        return f"sreport: {question}\n---\nCluster Utilization {since} - {until - 1}\n{rows}"

    def _sacct(self, words):
        options = dict(word.partition("=")[::2] for word in words)
        since, until = (
            (utc(options[key]) for key in ("--starttime", "--endtime")) if "--endtime" in options else (0, self.now)
        )
        if "--jobs" not in options:
            self.windows.append((since, until))
        for job in self.jobs:
            if (
                (job.start < until or "--jobs" in options)
                and (job.end or until) > since
                and str(job.id) in options.get("--jobs", str(job.id)).split(",")
            ):
                idle = job.suspended[1] - job.suspended[0] if job.suspended else 0
                row = {
                    "JobID": job.id,
                    "JobIDRaw": job.id,
                    "Account": job.account,
                    "User": job.user,
                    "QOS": job.qos,
                    "ReservationId": job.reservation,
                    "Partition": job.partition,
                    "State": job.state if job.end else "RUNNING",
                    "Submit": job.submit,
                    "Eligible": job.submit if job.eligible else "Unknown",
                    "Timelimit": job.limit,
                    "TotalCPU": job.cpu_time,
                    "Start": job.start,
                    "End": job.end or "Unknown",
                    "AllocTRES": job.tres,
                    "NodeList": job.nodes,
                    "ElapsedRaw": job.seconds(*((since, until) if "--truncate" in options else (0, self.now))),
                    "Suspended": f"{idle // HOUR:02}:{idle // 60 % 60:02}:{idle % 60:02}",
                }
                usage = [] if job.utilization is None else [f"gres/gpuutil={job.utilization}"]
                if job.peak:
                    usage.append(f"mem={job.peak}")
                step = {**row, "JobID": f"{job.id}.0", "TRESUsageInTot": ",".join(usage)}
                for one in [row, step] if usage and "--allocations" not in options else [row]:
                    yield options["--delimiter"].join(str(one.get(name, "")) for name in options["--format"].split(","))
