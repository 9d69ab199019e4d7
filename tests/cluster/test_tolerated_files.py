"""Files that we dislike are adopted unchanged exactly where real slurmctld starts with them."""

import re

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.adopting import imported
from tests.support.paths import FIXTURES
from tests.support.planning import texts
from tests.support.run import play, write_inventory

SAMPLES = FIXTURES / "tolerated"
# For the samples, which were not written for this sandbox.
HERE = "SlurmUser=root\nStateSaveLocation=/run/state\nMailProg=/bin/true\n"
PLAIN = (SAMPLES / "na-node/slurm.conf").read_text().replace("n/a", "n2")
ODD = r"""
ClusterName=My@Lab
KillWait+=40
AccountingStorageEnforce=associations
PriorityType=priority/basic
PriorityWeightTRES=gres/gpu=5
SchedulerParameters="bf_continue, bf_interval=40"
JobCompUser=a"b
GresTypes=gpu
NodeName=b:c,n/a NodeAddr=127.0.0.1,127.0.0.1 Features="x, y"
NodeName=radix NodeAddr=127.0.0.1 Sockets=0x2 CoresPerSocket=+2 RealMemory=2k Features=c\#,5"disk
NodeName=boards NodeAddr=127.0.0.1 Boards=2 Gres=nic:2
NodeName=types NodeAddr=127.0.0.1 Gres=gpu:a:b:2
NodeName=nofile NodeAddr=127.0.0.1 Gres=gpu:2
NodeSet=twice Nodes=n1
NodeSet=twice Nodes=n2
PartitionName="my part" Nodes=twice Default=YES AllowGroups="root, adm"
PartitionName=a=b Nodes="n1 radix"
"""
DOUBTFUL = [
    "PartitionName=p Nodes=n1 QOS=normal",
    "PartitionName=p Nodes=n1 AllowQos=a",
    "PartitionName=p Nodes=n1 TRESBillingWeights=GRES/gpu=2",
    "PriorityWeightTRES=gres/gpu=5",
    "AccountingStorageTRES=license/a",
    "PartitionName=p Nodes=n1,n9",
]
VOLATILE = re.compile(r"^(Configuration data as of|BOOT_TIME|HASH_VAL).*|LastBusyTime=\S+|ClusterI[dD].*", re.MULTILINE)


@pytest.fixture(scope="module")
def slurm(release):
    with SlurmCluster(release) as sandbox:
        sandbox.configure(accounting=False)
        sandbox.start(nodes=[])
        sandbox.stop_daemon("slurmctld")
        sandbox.run("hostname", "ctl")
        (sandbox.root / "etc/hosts").write_text("127.0.0.1 localhost ctl n1 n2 n9 n/a\n")
        yield sandbox


def put(slurm, conf, gres=""):
    (slurm.etc / "slurm.conf").write_text(conf)
    (slurm.etc / "gres.conf").write_text(gres)


def shown(slurm):
    """What a slurmctld without saved state makes of the files, or None if it does not start."""
    slurm.run("sh", "-c", "rm -rf /run/state; mkdir /run/state")
    pid = slurm.spawn("slurmctld", "slurmctld", "-D", "-i")
    listens = re.compile(":1AA1 0+:0000 0A").search
    wait_until(lambda: not slurm.is_running(pid) or listens(slurm.run("cat", "/proc/net/tcp")), slurm.logs)
    kinds = ("config", "nodes", "partitions") if slurm.is_running(pid) else ()
    answers = [slurm.attempt("scontrol", "--all", "--future", "show", kind).stdout for kind in kinds]
    started = slurm.attempt("kill", "-KILL", pid).returncode == 0
    wait_until(lambda: not slurm.is_running(pid), "slurmctld to end")
    return VOLATILE.sub("", "".join(answers)).splitlines() if started else None


def files_of(case):
    if not (SAMPLES / case[:50]).is_dir():
        return PLAIN + HERE + case + "\n", ""
    conf, gres = SAMPLES / case / "slurm.conf", SAMPLES / case / "gres.conf"
    return conf.read_text() + HERE, gres.read_text() if gres.exists() else ""


@pytest.mark.parametrize(
    "case", ["spare-gres", "na-node", "qos-without-database", pytest.param(ODD, id="odd"), *DOUBTFUL]
)
def test_plan_is_refused_or_means_the_same_as_slurmctld_decides(slurm, case):
    put(slurm, *files_of(case))
    before, found = shown(slurm), imported(slurm.etc, slurm.release)
    assert before or case in (*DOUBTFUL, "qos-without-database"), slurm.logs()
    if before is None:
        with pytest.raises(InputError, match=r"does not start with it|are not nodes"):
            found.plan()
    else:
        planned = texts(found.plan())
        put(slurm, planned["slurm.conf"], planned["gres.conf"])
        assert shown(slurm) == before


def test_playbooks_adopt_odd_files_and_ask_nothing_of_the_daemons(slurm, tmp_path):
    qos = "PartitionName=p Nodes=n1 QOS=teaching\n" * (slurm.release < "25.11")
    put(slurm, PLAIN + HERE + ODD + qos, (SAMPLES / "spare-gres/gres.conf").read_text())
    groups = {"slurm_controller": {"ctl": slurm.host_vars()}, "slurm_compute": {}}
    inventory = write_inventory(tmp_path, groups, slurm_manage_packages=False, slurm_manage_services=False)
    assert "disagree on n1" in play("playbooks/import.yml", inventory, variables={"import_dir": tmp_path}).text
    adopted = play("site.yml", inventory, variables={"slurm_adopt": True}).text
    assert "Kept as the cluster has it: slurm.conf and gres.conf disagree on n1" in adopted
    assert "A trial slurmctld started" in adopted
    assert "Action: nothing" in adopted, adopted[-1500:]
    assert play("site.yml", inventory).changed == 0
