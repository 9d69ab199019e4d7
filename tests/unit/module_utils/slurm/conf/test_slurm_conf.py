import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.gres_conf import read_gres_conf
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.records import record
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.slurm_conf import read_slurm_conf


def test_repeatable_keys_add_up_and_others_take_the_last_value():
    conf = read_slurm_conf("f", "SlurmctldHost=b\nKillWait=1\nslurmctldhost=a\nKILLWAIT=2\nnodeset=s  feature=x\n")
    assert conf.values("slurmctldhost") == ["b", "a"]
    assert conf.values("killwait") == ["2"]
    assert conf.values("nodeset") == ["s Feature=x"]
    assert conf.values("prolog") == []


def test_default_holds_only_for_the_lines_below_it():
    conf = read_slurm_conf("f", "NodeName=a\nNodeName=DEFAULT Weight=2 Procs=4\nNodeName=b Feature=x\n")
    assert conf.nodes == {"a": {}, "b": {"weight": "2", "cpus": "4", "features": "x"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NodeName=n[1-3]\nNodeName=n3", "line 2: The node n3 is defined a second time"),
        ("PartitionName=a\nPartitionName=a", "line 2: The partition a is defined a second time"),
        ("NodeName=n[1-3] NodeAddr=a,b", "line 1: NodeAddr has 2 items for 3 nodes"),
        ("NodeName=all", 'Slurm refuses "all"'),
        ("NodeName=n[1-999999999]", "line 1: .* limit of 1,000,000"),
        ("PartitionName=p Nodes=n[1-", "line 1: .* bracket"),
    ],
)
def test_fault_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_slurm_conf("f", text)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"corespersocket": "16.0"}, 'CoresPerSocket of the node n1 is "16.0"'),
        ({"realmemory": "64G"}, 'RealMemory of the node n1 is "64G"'),
        ({"gres": "gpu:a:b:c"}, "Gres of the node n1"),
    ],
)
def test_hardware_that_is_no_count_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        record("n1", keys)


def test_node_takes_the_gres_lines_that_name_it_and_those_that_name_none():
    conf = read_gres_conf("f", "Name=nic Count=1\nNodeName=g[1-2] Name=gpu Files=/dev/a\nNodeName=g3 AutoDetect=off")
    assert conf.for_node("g2") == ({"name": "gpu", "file": "/dev/a"}, {"name": "nic", "count": "1"})
    assert conf.for_node("c1") == ({"name": "nic", "count": "1"},)


def test_count_keeps_no_devices_that_do_not_add_up_to_it():
    lines = read_gres_conf("f", "Name=gpu File=/dev/nvidia[0-2]").for_node("g")
    assert record("g", {"gres": "gpu:4"}, lines).as_dict()["gres"] == [{"name": "gpu", "count": 4}]
