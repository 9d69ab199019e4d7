"""slurm_facts and report.yml on a real slurmctld with 10,000 nodes, 2,000 running and 20,000 pending job records.

The nodes have no slurmd, except one that claims 2,048 cores and starts the running jobs. The pending jobs are held,
and each is its own record and row.

Without slurmdbd, the report only finds out that there is no usage. Nor does TRES then hold GPUs, so the facts need
their fifth command, `scontrol show jobs`. The floor is a playbook of one shell task that runs the module's commands in
turn and discards their output. The script that asks for each running job runs once. Memory is the peak of the module's
process or of a command that it ran. A cluster with a tenth of the nodes and jobs shows how the time grows.

With slurmdbd, the report also reads usage, budgets and the usage counters. The database holds the jobs of the queue and
no finished job: a month of those has its own benchmark. The floor is a playbook of one shell task that runs
`scontrol show nodes`, `scontrol show partitions` and `squeue` without options, and discards their output.
"""

import json
import shlex
import statistics
import subprocess
import sys
from typing import NamedTuple

import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm import jobs, nodes, partitions
from tests.benchmarks.timing import Row, medians
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.browser import ReportPage, chromium
from tests.support.paths import ROOT
from tests.support.run import play, write_inventory


class Size(NamedTuple):
    nodes: int
    running: int
    pending: int


LARGE, SMALL = Size(10_000, 2000, 20_000), Size(1000, 200, 2000)
WAVE = 100
SETTINGS = {
    # The longest. With 0, slurmctld starts a thread for each absent node every 100 seconds, and not only at its start.
    "SlurmdTimeout": 65533,
    "MaxJobCount": 50000,
    "MaxArraySize": 30001,
    "MessageTimeout": 60,
    "DefMemPerCPU": 1,
    "JobAcctGatherType": "jobacct_gather/none",
    "SchedulerParameters": "default_queue_depth=5000,batch_sched_delay=0",
    "SlurmctldDebug": "error",
}
_SIZE = "Sockets=2 CoresPerSocket=32 RealMemory=512000 State=IDLE"
PLAIN_COMMANDS = [("scontrol", "show", "nodes"), ("scontrol", "show", "partitions"), ("squeue",)]
PER_JOB = 'for job in $(squeue -h -t R -o %A); do scontrol show job "$job"; done > /dev/null'
# The first is slow for being the first. The others match all, little, every node, and nothing, and the last clears.
QUERIES = ["s", "user:root", "simulation-7919", "gpu0016", "pu", "no such thing", ""]
_TIMING = """
const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
window.drawn = new Promise((done) => addEventListener("load", () => done(frame())));
window.timeSearch = async (query) => {
  const start = await frame();
  Object.assign(document.getElementById("search"), { value: query }).dispatchEvent(new Event("input"));
  return (await frame()) - start;
};
"""
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def node_line(names, count, network):
    addresses = ",".join(f"127.{network}.{n // 250}.[1-{min(250, count - n)}]" for n in range(0, count, 250))
    return f"NodeName={names} NodeAddr={addresses} {_SIZE}"


def start_running_jobs(cluster, count):
    """Each job ends its own slurmstepd, so it stays running for the controller and holds no process.

    A slurmstepd has 14 threads, and 2,000 of them would use up the 32,768 process ids that many machines have.
    """
    started = cluster.work / "started"
    started.touch()
    script = "echo >> started; kill -KILL $PPID"
    for total in range(WAVE, count + 1, WAVE):
        cluster.submit("-p", "wide", f"--array=1-{WAVE}", "-o", "/dev/null", script=script)
        wait_until(lambda total=total: started.stat().st_size == total, f"{total} jobs to start")


def fill(cluster, size, start_jobs=start_running_jobs, accounting=False):
    cpu_count = size.nodes * 4 // 5
    gpu_count = size.nodes - cpu_count - 1
    cpu, gpu = f"cpu[0001-{cpu_count:04}]", f"gpu[0001-{gpu_count:04}]"
    lines = [
        "NodeName=wide NodeAddr=127.0.0.1 Port=17001 Sockets=1 CoresPerSocket=2048 RealMemory=16000",
        node_line(cpu, cpu_count, network=1),
        node_line(gpu, gpu_count, network=2) + " Gres=gpu:h100:8",
        "PartitionName=wide Nodes=wide",
        f"PartitionName=cpu Nodes={cpu} Default=YES",
        f"PartitionName=gpu Nodes={gpu}",
    ]
    cluster.configure(SETTINGS, nodes={}, lines=lines, accounting=accounting)
    (cluster.etc / "gres.conf").write_text(f"NodeName={gpu} Name=gpu Type=h100 File=/dev/nvidia[0-7]\n")
    cluster.start(["wide"])
    cluster.run("scontrol", "update", "node=cpu[0101-0300]", "state=drain", "reason=BIOS update")
    start_jobs(cluster, size.running)
    # Changing some of an array's tasks makes each a record of its own, far faster than one sbatch for each.
    held = cluster.submit("--hold", f"--array=0-{size.pending}")
    cluster.run("scontrol", "update", f"job={held}_[1-{size.pending}]", "comment=split")
    cluster.run("scancel", f"{held}_0")
    # With a name of its own, none is folded into another's row.
    names = (
        f"update job={held}_{task} name=simulation-{task * 7919 % 100003}\n" for task in range(1, size.pending + 1)
    )
    cluster.run("scontrol", stdin="".join(names))
    assert cluster.run("scontrol", "-o", "show", "jobs").count("JobState=PENDING") == size.pending


def playbook(path, task):
    path.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
    return path


def peak_megabytes(cluster):
    module = "ansible_collections.hpcops.cluster.plugins.modules.slurm_facts"
    done = subprocess.run(
        [sys.executable, "-c", _PEAK, sys.executable, "-m", module],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": {"bin_dir": str(cluster.bin_dir)}}),
        cwd=ROOT / "collections",
        capture_output=True,
        text=True,
        check=True,
    )
    return int(done.stdout) * 1024 / 1e6


def timed(cluster, size, accounting=False):
    """The median seconds of the floor, the facts and the report."""
    fill(cluster, size, accounting=accounting)
    out = cluster.base / "out"
    inventory = write_inventory(cluster.base, {"slurm_controller": {"head": cluster.host_vars()}}, report_dir=out)
    commands = [("scontrol", "show", "config"), nodes.COMMAND, partitions.COMMAND, jobs.command(jobs.new_mark())]
    commands = PLAIN_COMMANDS if accounting else [*commands, jobs.DETAILS_COMMAND]
    script = " && ".join(f"{shlex.join(argv)} > /dev/null" for argv in commands)
    task = {"ansible.builtin.shell": script, "environment": {"SLURM_TIME_FORMAT": "%s"}}
    floor = playbook(cluster.base / "floor.yml", task)
    facts = playbook(cluster.base / "facts.yml", {"hpcops.cluster.slurm_facts": {}})
    runs = (lambda path=path: play(path, inventory) for path in (floor, facts, "report.yml"))
    seconds = medians(*runs, runs=5)
    (report,) = json.loads((out / "report.json").read_text())["clusters"]
    slurm, usage = report["slurm"], report["usage"]
    assert usage["totals"]["jobs"] == size.running if accounting else not usage["available"]
    assert slurm["nodes"]["total"] == size.nodes
    assert slurm["queue"]["by_state"] == {"PENDING": size.pending, "RUNNING": size.running}
    assert len(slurm["pending_jobs"]) == size.pending
    return seconds


def in_a_browser(path):
    """The median seconds of the first drawing, and of the slowest search, each until its frame is done."""
    drawings, searches = [], []
    with chromium() as browser:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": _TIMING})
        for _ in range(5):
            ReportPage(browser, path)
            drawings.append(browser.execute_script("return drawn"))
            searches.append([browser.execute_script("return timeSearch(arguments[0])", query) for query in QUERIES])
    return statistics.median(drawings) / 1000, max(map(statistics.median, zip(*searches, strict=True))) / 1000


def measure():
    with SlurmCluster("24.11") as cluster:
        _, small_facts, small_report = timed(cluster, SMALL)
    with SlurmCluster("24.11") as cluster:
        floor, facts, report = timed(cluster, LARGE)
        (per_job,) = medians(lambda: cluster.run("sh", "-ec", PER_JOB, timeout=3600), runs=1)
        memory = f"{peak_megabytes(cluster):.0f} MB (target 200); {small_facts:.2f} s at a tenth"
        page = (cluster.base / "out/report.html").stat().st_size / 1e6
        drawing, search = in_a_browser(cluster.base / "out/report.html")
    with SlurmCluster("24.11") as cluster:
        plain_floor, dbd_facts, dbd_report = timed(cluster, LARGE, accounting=True)
    plain = "a playbook of `scontrol show nodes`, `scontrol show partitions` and `squeue`"
    same = "a playbook of the same Slurm commands"
    written = f"page {page:.2f} MB (target 3); {small_report:.2f} s at a tenth"
    return [
        Row("`slurm_facts`: 10,000 nodes, 22,000 jobs", facts, same, floor, 1.5, memory),
        Row("`report.yml` in every format, on the same", report, same, floor, 3, written),
        Row("the same", report, "`scontrol show job` for each running job", per_job, 1 / 20),
        Row("the slowest search of that page, in Chromium", search, "its first drawing", drawing, 1),
        Row("`slurm_facts` on the same, with slurmdbd", dbd_facts, plain, plain_floor, 1.5),
        Row("`report.yml` on the same, with slurmdbd and usage", dbd_report, plain, plain_floor, 3.5),
    ]
