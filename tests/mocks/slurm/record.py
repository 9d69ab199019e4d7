"""Record `captures` anew from real Slurm: `python -m tests.mocks.slurm.record`, as root. It takes some minutes.

The cluster is the one in examples/demo. Run this when a module that report.yml uses asks Slurm something new.
"""

import itertools
import json
import shutil
import sys
import time

import yaml

from tests.mocks.slurm.month import DAYS, HOUR, ClockedCluster, Month
from tests.mocks.slurm.replay import CAPTURES, MARK, RECORDED_MARK, key
from tests.support.paths import ROOT
from tests.support.run import play, write_inventory

sys.path.insert(0, str(ROOT / "collections"))
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import expand
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage import utilization
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.spec import read_accounting

DEMO = yaml.safe_load((ROOT / "examples/demo/inventory.yml").read_text())
DATED = DEMO["all"]["vars"]["slurm_rates"]
# The demo's change of prices moves with the clock, so the recorded budgets have the later prices throughout.
RATES = {**DATED, "changes": [{**change, "from": "2000-01-01"} for change in DATED["changes"]]}
BUDGETS = {"language": 125000, "vision": 40000, "biology": 30000, "physics": 40000, "teaching": 3000}
SETTINGS = {
    "ClusterName": "demo",
    "AccountingStorageEnforce": "safe",
    "PriorityType": "priority/multifactor",
    "PriorityDecayHalfLife": 0,
    "PriorityWeightPartition": 10000,
    "PriorityUsageResetPeriod": "NONE",
    "PriorityCalcPeriod": 1,
    "ReturnToService": 0,
    "Licenses": "matlab:8",
    "JobAcctGatherType": "jobacct_gather/none",
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=2",
    # A jump of the clock looks like a node's silence.
    "SlurmdTimeout": 0,
    "BatchStartTimeout": 65000,
}
_RECORDER = """\
#!/bin/sh
call=$(mktemp -d {calls}/XXXXXX)
printf '%s\\0' {command} "$@" > "$call/argv"
/usr/bin/{command} "$@" > "$call/out" && cat "$call/out"
"""


def configure(cluster):
    lines, gres, members = [], [], {}
    for group, entry in DEMO["slurm_compute"]["children"].items():
        hardware = entry["vars"]["slurm_hardware"]
        members[group] = next(iter(entry["hosts"])).replace(":", "-")
        size = "Sockets={sockets} CoresPerSocket={cores_per_socket} RealMemory={memory_mb}".format(**hardware)
        for gpus in hardware.get("gres", ()):
            size += " Gres=gpu:{type}:{count}".format(**gpus)
            gres.append("NodeName={} Name=gpu Type={type} File={file}\n".format(members[group], **gpus))
        for name in expand(members[group]):
            lines.append(f"NodeName={name} NodeAddr=127.0.0.1 Port={17001 + len(lines)} {size}")
    accounting = read_accounting({"slurm_rates": RATES, "slurm_budget_weights": True})
    weights = accounting.billing_weights("", list(RATES["gpu_types"]))
    for partition in DEMO["all"]["vars"]["slurm_partitions"]:
        lines.append(
            f"PartitionName={partition['name']} Nodes={','.join(members[group] for group in partition['groups'])} "
            f"MaxTime={partition['MaxTime']} Default={'YES' if partition.get('Default') else 'NO'} "
            f"TRESBillingWeights={weights}"
        )
    cluster.configure(SETTINGS, nodes={}, lines=lines)
    (cluster.etc / "gres.conf").write_text("".join(gres))
    return expand(",".join(members.values()))


def set_budgets(cluster):
    budgets = [{"account": account, "amount": amount} for account, amount in BUDGETS.items()]
    task = {"hpcops.cluster.slurm_budget": {"budgets": budgets, "rates": RATES}}
    (cluster.base / "budgets.yml").write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": [task]}])
    )
    play(
        cluster.base / "budgets.yml", write_inventory(cluster.base, {"slurm_controller": {"head": cluster.host_vars()}})
    )


def hourly_utilization(cluster):
    """A replay adds up the hours that it is asked for."""
    last = int(time.time()) // HOUR * HOUR
    times = [time.strftime("%FT%T", time.gmtime(hour)) for hour in range(last - DAYS * 24 * HOUR, last + 1, HOUR)]
    columns = "format=TresName,Allocated,Down,PlannedDown,Reserved,Idle"
    lines = (f"cluster Utilization start={start} end={end} {columns}\n" for start, end in itertools.pairwise(times))
    argv = ["sreport", "--noheader", "--parsable2", "--tres=cpu,gres/gpu", "-t", "seconds"]
    return cluster.run(*argv, stdin="".join(lines), env={"TZ": "UTC"})


def record(cluster):
    """Run report.yml through commands that keep their output. An ordinary user's run asks the most."""
    recorders, calls = cluster.base / "recorders", cluster.work / "calls"
    for folder in (recorders, calls):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    calls.chmod(0o777)
    for mock in CAPTURES.with_name("bin").iterdir():
        (recorders / mock.name).write_text(_RECORDER.format(calls="/cluster/work/calls", command=mock.name))
        (recorders / mock.name).chmod(0o755)
    variables = {"slurm_bin_dir": recorders, "report_dir": cluster.base / "report", "report_since": "now-40days"}
    variables["slurm_rates"] = RATES
    variables["report_previous"] = False  # sacct's one capture has every job
    hosts = {"slurm_controller": {"head": cluster.host_vars("daemon")}}
    play("report.yml", write_inventory(cluster.base, hosts, **variables))

    answers = {}
    for call in calls.iterdir():
        argv = key((call / "argv").read_text().split("\0")[:-1])
        answers[tuple(argv)] = MARK.sub(RECORDED_MARK, (call / "out").read_text())
    answers[utilization.COMMAND] = hourly_utilization(cluster)
    shutil.rmtree(CAPTURES, ignore_errors=True)
    CAPTURES.mkdir()
    commands = {f"{number:02}-{argv[0]}.txt": argv for number, argv in enumerate(sorted(answers), 1)}
    kernel = cluster.run("uname", "-r").strip()
    for name, argv in commands.items():
        (CAPTURES / name).write_text(answers[argv].replace(kernel, "6.1.0"))
    (CAPTURES / "index.json").write_text(json.dumps({"time": int(time.time()), "commands": commands}, indent=1) + "\n")


def main():
    with ClockedCluster("24.11") as cluster:
        cluster.start(configure(cluster))
        month = Month(cluster)
        set_budgets(cluster)
        month.run()
        cluster.run("sacctmgr", "-i", "rollup", "now-32days")
        # Running jobs reach the budgets' counters once a minute.
        time.sleep(65)
        record(cluster)


if __name__ == "__main__":
    main()
