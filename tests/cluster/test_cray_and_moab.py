"""Real slurmctld loads what site.yml writes from Cray's and Moab's inventories."""

import re

import pytest
from ClusterShell.NodeSet import NodeSet

from tests.cluster.harness.daemons import SlurmCluster
from tests.support.paths import ROOT, public_sample
from tests.support.run import play

# Debian's builds lack some of these, and the others need a Cray.
WITHOUT_CRAY_PLUGINS = {
    **dict.fromkeys(["SwitchType", "ProctrackType", "CoreSpecPlugin", "JobSubmitPlugins", "JobContainerType"]),
    "TaskPlugin": "task/affinity,task/cgroup",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
}


@pytest.fixture
def slurm(release):
    with SlurmCluster(release) as cluster:
        yield cluster


def write(slurm, example, succeeds=True, **variables):
    here = {"slurm_config_dir": slurm.etc, "slurm_version": slurm.release, "slurm_bin_dir": slurm.bin_dir}
    controller = {"slurm_node_name": "head", "slurm_node_addr": "127.0.0.1"}
    inventory = ROOT / "examples" / example / "inventory.yml"
    return play("site.yml", inventory, variables={**here, **controller, **variables}, succeeds=succeeds)


def loaded(slurm, fields):
    """Each node's fields, as the running controller has them."""
    # slurmctld does not answer until it has resolved every node's name.
    names = NodeSet.fromlist(re.findall(r"^NodeName=(\S+)", (slurm.etc / "slurm.conf").read_text(), re.MULTILINE))
    slurm.run("tee", "-a", "/etc/hosts", stdin="".join(f"127.1.0.{n} {name}\n" for n, name in enumerate(names, 1)))
    slurm.start(nodes=[])
    log = (slurm.log / "slurmctld.out").read_text()
    # A first start has no state files, and says so.
    assert not re.findall(r"(?i)error:(?!.*state).*(?:gres|partition|NodeName|memory).*", log)
    return dict(line.split(" ", 1) for line in slurm.run("sinfo", "-h", "-N", "-o", f"%N {fields}").splitlines())


def test_ex(slurm):
    write(slurm, "cray-ex")
    assert loaded(slurm, "%z %G") == {
        **{f"nid00000{nid}": "2:64:2 (null)" for nid in (1, 2, 3, 5, 6)},
        **{f"nid00100{nid}": "1:64:2 gpu:4" for nid in (1, 2)},
    }


def test_moab(slurm):
    write(slurm, "moab")
    nodes = loaded(slurm, "%c %P %f")
    assert len(nodes) == 16
    assert [nodes[name] for name in ("nyx1", "nyx20", "nyx41", "nyx52")] == [
        "24 flux* flux,ib",
        "40 flux* flux,fluxm",
        "24 fluxod flux",
        "24 fluxoe flux,jones",
    ]


def test_real_moab_capture(slurm):
    write(slurm, "moab", moab_nodes_src=public_sample("moab/mdiag_n.xml"))
    assert loaded(slurm, "%c %P %f") == {f"node{number}": "8 gastly* collectl,hadoop" for number in range(329, 385)}


def test_xc_loads_without_crays_plugins_until_slurm_dropped_it(slurm):
    if slurm.release != "22.05":
        assert "cannot run a Cray XC" in write(slurm, "cray-xc", succeeds=False).text
        return
    write(slurm, "cray-xc", slurm_config=WITHOUT_CRAY_PLUGINS)
    nodes = loaded(slurm, "%z %m %G")
    assert list(nodes) == [f"nid{nid:05}" for nid in range(4, 20) if nid != 6]
    assert [nodes[f"nid{nid:05}"] for nid in (4, 8, 16, 18)] == [
        "2:18:2 64225 craynetwork:4",
        "2:18:2 128450 craynetwork:4",
        "1:12:2 64225 craynetwork:4,gpu:1",
        "1:12:2 64225 craynetwork:2,mic:1",
    ]
    assert slurm.run("sinfo", "-h", "-o", "%P %h %L %l").strip() == "workq* EXCLUSIVE 1:00:00 1-00:00:00"
    assert re.search(r"DefMemPerCPU += 891\n", slurm.run("scontrol", "show", "config"))
