"""The proof behind the list of settings that may change under running jobs."""

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.node_settings import (
    PROVEN_SAFE,
    SAFE_TO_RAISE,
)
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until

PROGRAMS = ("Epilog", "HealthCheckProgram", "Prolog", "RebootProgram", "SrunEpilog", "SrunProlog", "TaskEpilog")
VALUES = {
    **dict.fromkeys((*PROGRAMS, "TaskProlog", "UnkillableStepProgram"), "/bin/true"),
    "AcctGatherNodeFreq": 30,
    "BatchStartTimeout": 30,
    "BcastExclude": "/lib",
    "BcastParameters": "DestDir=/tmp",
    "CommunicationParameters": "keepaliveinterval=60,block_null_hash",
    "CpuFreqGovernors": "OnDemand",
    "DebugFlags": "Steps",
    "EioTimeout": 30,
    "EpilogMsgTime": 4000,
    "GresTypes": "gpu,mps",
    "HealthCheckInterval": 60,
    "HealthCheckNodeState": "IDLE",
    "JobAcctGatherFrequency": "task=10",
    "JobAcctGatherParams": "UsePss",
    "JobFileAppend": 1,
    "KillOnBadExit": 1,
    "KillWait": 10,
    "LogTimeFormat": "iso8601",
    "MaxStepCount": 50000,
    "MaxTasksPerNode": 1024,
    "MessageTimeout": 30,
    "PrologEpilogTimeout": 300,
    "PropagatePrioProcess": 1,
    "PropagateResourceLimits": "NOFILE",
    "SelectTypeParameters": "CR_CPU_Memory,CR_LLN",
    "SlurmdDebug": "debug",
    "SlurmdLogFile": "/var/log/slurm/other-%n.log",
    "SlurmdSyslogDebug": "error",
    "SlurmdTimeout": 600,
    "SrunPortRange": "60001-63000",
    "TCPTimeout": 5,
    "TmpFS": "/var/tmp",
    "TopologyParam": "TopoOptional",
    "TopologyPlugin": "topology/tree",
    "TreeWidth": 2,
    "UnkillableStepTimeout": 200,
    "WaitTime": 30,
}
# Slurm refuses this key together with a key above.
OTHER_VALUES = {"PropagateResourceLimitsExcept": "MEMLOCK"}
# The job waits for the change, runs a step on both of its nodes, and ends.
SCRIPT = """
    touch started-{name}
    until [ -e go-{name} ]; do sleep 0.1; done
    timeout 15 srun --ntasks=2 printenv SLURMD_NODENAME
"""


def test_every_listed_setting_has_a_value_here():
    assert {*VALUES, *OTHER_VALUES} == {*PROVEN_SAFE, *SAFE_TO_RAISE}


def apply(cluster, settings):
    """Restart every daemon, which is the most that site.yml does."""
    cluster.configure(settings, accounting=False)
    for name in ("slurmctld", *cluster.nodes):
        cluster.stop_daemon(name)
    for name in (*cluster.nodes, "slurmctld"):
        cluster.start_daemon(name)
    wait_until(lambda: "SlurmdStartTime=None" not in cluster.run("scontrol", "show", "nodes"), "the nodes")


def step_after(cluster, name, settings):
    """Change the settings under a running job, and return that job's output once it has run its step."""
    job = cluster.submit("-w", "g01,g02", "--gpus-per-node=1", f"--output={name}.out", script=SCRIPT.format(name=name))
    wait_until((cluster.work / f"started-{name}").exists, "the job's script")
    apply(cluster, settings)
    (cluster.work / f"go-{name}").touch()
    output = cluster.work / f"{name}.out"
    wait_until(lambda: cluster.job_state(job) not in ("RUNNING", "COMPLETING"), output.read_text, timeout=60)
    return cluster.job_state(job), sorted(line for line in output.read_text().splitlines() if "srun:" not in line)


def test_job_starts_a_step_and_ends_after_the_settings_are_set_or_unset(release):
    with SlurmCluster(release) as cluster:
        (cluster.etc / "topology.conf").write_text("SwitchName=s0 Nodes=c[01-02],g[01-02]\n")
        cluster.configure(accounting=False)
        cluster.start()
        for name, settings in {"set": VALUES, "replaced": OTHER_VALUES, "unset": {}}.items():
            assert step_after(cluster, name, settings) == ("COMPLETED", ["g01", "g02"]), name
            assert cluster.run("sinfo", "-h", "-o", "%T").split() == ["idle"]


def test_step_fails_after_memory_becomes_a_resource_but_not_after_the_reverse(release):
    with SlurmCluster(release) as cluster:
        cluster.configure(accounting=False)
        cluster.start()
        assert step_after(cluster, "without", {"SelectTypeParameters": "CR_Core"}) == ("COMPLETED", ["g01", "g02"])
        assert step_after(cluster, "with", {})[1] == []


def test_step_starts_after_contain_is_turned_off_but_not_always_after_it_is_turned_on(release):
    with SlurmCluster(release) as cluster:
        cluster.configure({"PrologFlags": "Contain"}, accounting=False)
        cluster.start()
        assert step_after(cluster, "off", {}) == ("COMPLETED", ["g01", "g02"])
        assert (step_after(cluster, "on", {"PrologFlags": "Contain"})[1] == ["g01", "g02"]) == (release == "22.05")
