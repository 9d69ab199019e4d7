"""A fault that the cluster already has is a warning. The same fault is refused if it is new."""

import shutil

import pytest
from ansible.plugins.inventory import BaseInventoryPlugin

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.standing import standing_objections
from tests.support.adopting import imported
from tests.support.paths import FIXTURES, public_sample
from tests.support.planning import FILES_ONLY, discovered, lines, surveyed

SAMPLES = FIXTURES / "tolerated"
FAULTS = {
    "spare-gres": "slurm.conf has no gpu and gres.conf has gpu:t4:2",
    "na-node": "NodeName=n/a is not a host name",
    "qos-without-database": 'QOS=teaching on partition "main" needs slurmdbd',
}


@pytest.mark.parametrize(("sample", "fault"), FAULTS.items())
def test_existing_fault_is_a_warning_and_a_new_fault_is_refused(sample, fault):
    found = imported(SAMPLES / sample)
    assert fault in found.warnings[0]
    plan = found.plan({"n1": discovered(gres=[{"name": "gpu", "count": 2}])})
    assert [warning for warning in plan.warnings if fault in warning]
    assert lines(plan, "NodeName=n1") == ["NodeName=n1 CPUs=1"]
    with pytest.raises(InputError, match=fault):
        found._replace(controller=found.controller._replace(objections={})).plan()


def test_placeholder_is_a_node_and_no_host():
    found = imported(SAMPLES / "na-node")
    assert found.hosts["slurm_compute"] == {"hosts": {"n1": None}}
    assert lines(found.plan(), "NodeName=n/a") == ["NodeName=n/a Sockets=1"]


def test_existing_fault_does_not_excuse_another_fault():
    found = imported(SAMPLES / "spare-gres")
    nodes = [{"name": "n[1-2]", "CPUs": 1}]
    spare = {"NodeName": "n[1-2]", "Name": "gpu", "Type": "t4", "File": "/dev/nvidia[0-1]"}
    with pytest.raises(InputError, match="disagree on n2:"):
        found.plan(slurm_nodes=nodes, slurm_gres_config=[spare])
    with pytest.raises(InputError, match=r"disagree on n1: slurm\.conf has gpu:t4:3"):
        found.plan(slurm_nodes=[{"name": "n1", "CPUs": 1, "Gres": "gpu:t4:3"}])
    with pytest.raises(InputError, match="QOS=teachign"):
        imported(SAMPLES / "qos-without-database").plan(slurm_partitions=[{"name": "main", "QOS": "teachign"}])


def test_fault_of_a_nodes_own_gres_conf_counts_too(tmp_path):
    etc = shutil.copytree(SAMPLES / "spare-gres", tmp_path / "etc")
    (etc / "gres.conf").unlink()
    found = imported(etc)
    (etc / "gres.conf").write_text("Name=gpu File=/dev/nvidia0\n")
    options = FILES_ONLY._replace(name="n1", roles=["compute"], config_dir=str(etc))
    node = surveyed(options, objections=standing_objections(options, only_own_node=True))
    merged = [{"NodeName": "n1", "Name": "gpu", "File": "/dev/nvidia0"}]
    assert "disagree on n1" in found.plan(surveys={"n1": node}, slurm_gres_config=merged).warnings[0]


def test_controller_that_is_reached_by_its_address_gets_its_name():
    hosts = imported(SAMPLES / "na-node", head="10.0.0.5").hosts
    assert hosts["slurm_controller"] == {"hosts": {"10.0.0.5": {"slurm_node_name": "ctl"}}}


def test_controller_that_is_reached_by_its_address_and_is_a_node_stays_one_host(tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=lab\nSlurmctldHost=ctl\nNodeName=ctl,n1\n")
    hosts = imported(tmp_path, head="10.0.0.5").hosts
    assert list(hosts["slurm_compute"]["hosts"]) == ["10.0.0.5", "n1"]


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [
        ("n[01-100]", [f"n{number:02}" for number in range(1, 101)]),
        ("n[09-1001]", [f"n{number:02}" for number in range(9, 1002)]),
        ("n[8-10]", ["n8", "n9", "n10"]),
        ("[1-3],7", ["1", "2", "3", "7"]),
    ],
)
def test_ansible_reads_the_imported_hosts_as_the_nodes(tmp_path, hostlist, names):
    (tmp_path / "slurm.conf").write_text(f"ClusterName=lab\nSlurmctldHost=head\nNodeName={hostlist}\n")
    patterns = imported(tmp_path).hosts["slurm_compute"]["hosts"]
    assert [name for pattern in patterns for name in BaseInventoryPlugin()._expand_hostpattern(pattern)[0]] == names


@pytest.mark.parametrize("line", ["SlurmctldHost=other,head(10.0.0.9)", "ControlMachine=other,head\nControlAddr=vip"])
def test_standby_of_an_external_failover_is_not_made_a_controller(tmp_path, line):
    (tmp_path / "slurm.conf").write_text(f"ClusterName=lab\n{line}\n")
    found = imported(tmp_path)
    assert found.hosts["slurm_controller"] == {"hosts": {"head": None}}
    assert "take turns as the controller" in found.warnings[0]


def test_public_files_are_adopted(tmp_path):
    text = public_sample("slurm/slurm-tara.conf").read_text()
    (tmp_path / "slurm.conf").write_text(text + "GresTypes=gpu\nNodeName=g Gres=gpu:a100:6,shard:24,mps:1000\n")
    shutil.copy(public_sample("slurm/gres-mig-shard-mps.conf"), tmp_path / "gres.conf")
    plan = imported(tmp_path).plan()
    assert (len(lines(plan, "PartitionName=")), len(lines(plan, "Name=", "gres.conf"))) == (5, 15)
    assert [warning for warning in plan.warnings if "the GRES shard, which GresTypes lacks" in warning]
