from datetime import datetime

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import expand
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.reasons import is_drained_by, signed
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts import node_summary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import condition, parse_nodes, parse_state
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.partitions import parse_partitions
from tests.support.captures import node_line
from tests.support.paths import FIXTURES, public_sample


def gpus(*lines):
    return node_summary.count_gpus(node_summary.kinds_of(parse_nodes("".join(lines))))


@pytest.mark.parametrize(
    ("text", "base", "flags", "word"),
    [
        ("mixed-", "mixed", {"PLANNED"}, "mixed"),
        ("drained*", "idle", {"DRAIN", "NOT_RESPONDING"}, "drained"),
        ("draining@", "allocated", {"DRAIN", "REBOOT_REQUESTED"}, "draining"),
        ("idle~", "idle", {"POWERED_DOWN"}, "powered_down"),
        ("IDLE+CLOUD+POWERED_DOWN", "idle", {"CLOUD", "POWERED_DOWN"}, "powered_down"),
        ("IDLE+POWERING_UP+NOT_RESPONDING", "idle", {"POWERING_UP", "NOT_RESPONDING"}, "powering_up"),
        ("DOWN+CLOUD+POWERED_DOWN", "down", {"CLOUD", "POWERED_DOWN"}, "down"),
        ("IDLE*+DRAIN", "idle", {"DRAIN", "NOT_RESPONDING"}, "drained"),
        ("IDLE+COMPLETING+DRAIN", "idle", {"COMPLETING", "DRAIN"}, "draining"),
        ("IDLE+NOT_RESPONDING", "idle", {"NOT_RESPONDING"}, "not_responding"),
        ("IDLE+DRAIN+INVALID_REG", "idle", {"DRAIN", "INVALID_REG"}, "invalid"),
        ("DOWN+REBOOT_ISSUED", "down", {"REBOOT_ISSUED"}, "rebooting"),
        ("IDLE+MAINTENANCE+RESERVED", "idle", {"MAINTENANCE", "RESERVED"}, "maintenance"),
        ("IDLE+A_FLAG_OF_THE_FUTURE", "idle", {"A_FLAG_OF_THE_FUTURE"}, "idle"),
    ],
)
def test_state_is_a_base_and_flags(text, base, flags, word):
    assert parse_state(text) == (base, flags)
    assert condition(*parse_state(text)) == word


def test_powered_down_is_not_broken():
    nodes = parse_nodes(node_line("n1", state="IDLE+CLOUD+POWERED_DOWN"))
    summary = node_summary.summarise_nodes(nodes, node_summary.kinds_of(nodes))
    assert (summary["by_state"], summary["problems"], summary["idle"]) == ({"powered_down": 1}, [], [])


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("\n\n   Reason=fan 3 stuck [root@2025-01-02T03:04:05]", ("fan 3 stuck", "root", "local")),
        (" Reason=a [b@c] State=IDLE [ops@1735787045]", ("a [b@c] State=IDLE", "ops", 1735787045)),
        (" Reason=one [a@b.org@1735787045]", ("one", "a@b.org", 1735787045)),
        (" Reason=one [root@1735787045]        two Comment=c Reason=no", ("one\ntwo", "root", 1735787045)),
        (" Reason=see Comment=7 [root@1735787045] Extra=x", ("see Comment=7", "root", 1735787045)),
        (" Reason=no stamp Comment=c", ("no stamp", None, None)),
        (" Comment=the Reason=unknown", (None, None, None)),
    ],
)
def test_reason_user_and_time(tail, expected):
    (node,) = parse_nodes(node_line("n1", state="IDLE+DRAIN", tail=tail))
    time = int(datetime(2025, 1, 2, 3, 4, 5).timestamp()) if expected[2] == "local" else expected[2]
    assert (node.reason, node.reason_user, node.reason_time) == (*expected[:2], time)
    assert node.condition == "drained"


# Whatever slurm_sprint_node_table prints after Reason, by the first release whose src/api/node_info.c has it.
AFTER_THE_REASON = {
    "22.05": ["", " Comment=rack 4", " Extra=a=b", " Comment=was Reason=fan [root@1735787000] Extra=x"],
    "23.02": [" ReservationName=maint"],
    "23.11": [" InstanceId=i-0a1 InstanceType=p5.48xlarge", " InstanceId=i-0a1 ", " InstanceType=p5.48xlarge"],
    "25.05": [" TLSCertTokenSet=Yes TLSCertLastRenewal=Unknown", " Topology=tree:leaf1"],
    "25.11": [" Parameters=l3cache_as_socket"],
}


@pytest.mark.parametrize("after", [text for texts in AFTER_THE_REASON.values() for text in texts])
def test_reason_ends_before_every_later_key(after):
    tails = [" Reason=one [ops@1735787045]", " Reason=one [ops@1735787045]        Extra=two", ""]
    reasons = [parse_nodes(node_line("n1", tail=tail + after))[0].reason for tail in tails]
    assert reasons == ["one", "one\nExtra=two", None]


@pytest.mark.parametrize("after", ["", " Parameters=x", " KeyOfALaterRelease=x"])
@pytest.mark.parametrize(
    "reason",
    [
        "Parameters=x TLSCertTokenSet=No Topology=y Reason=z",
        "was: fan [root@2025-01-02T03:04:05] Comment=ticket 7",
        "job [7@1735787000] failed",
        "job [7@1735787000] Comment=failed",
        "job [7@1735787000] Exit=1",
    ],
)
def test_own_drain_is_recognised_whatever_it_says(reason, after):
    given = str(signed(reason, "slurm_node"))
    (node,) = parse_nodes(node_line("n1", state="IDLE+DRAIN", tail=f" Reason={given} [root@1735787045]{after}"))
    assert (node.reason, node.reason_user, node.reason_time) == (given, "root", 1735787045)
    assert is_drained_by(node, "slurm_node")


@pytest.mark.parametrize("name", ["scontrol-reasons.txt", "scontrol-reasons-lines.txt"])
def test_reasons_of_real_slurm_26_05(name):
    nodes = parse_nodes((FIXTURES / "workload/26.05" / name).read_text())
    ours = "bios Parameters=x [slurm_node]"
    assert [node.reason for node in nodes] == [ours, ours, ours, "fan 3\nExtra=stuck", ours, None]
    assert [node.name for node in nodes if is_drained_by(node, "slurm_node")] == ["n1", "n2", "n3", "n5"]


def test_anothers_reason_that_quotes_ours_is_not_ours():
    reason = "bios [slurm_node] [root@2025-01-02T03:04:05] Comment=keep it out"
    (node,) = parse_nodes(node_line("n1", state="IDLE+DRAIN", tail=f" Reason={reason} [root@1735787045]"))
    assert node.reason == reason
    assert not is_drained_by(node, "slurm_node")


def test_gpus_in_use_come_from_gres_when_tres_lacks_them():
    counted = gpus(node_line("n1", state="MIXED", gres="gpu:a40:4", used="gpu:a40:3(IDX:0-2)"))
    assert counted["by_type"] == {"a40": {"total": 4, "allocated": 3, "free": 1, "unavailable": 0}}


def test_gpu_types_mig_and_shares():
    counted = gpus(
        node_line("n1", gres="gpu:a100_2g.20gb:3(S:0)"),
        node_line("n2", gres="gpu:4(S:0-1)", used="gpu:(null):1(IDX:0)"),
        node_line("n3", gres="gpu:t4:3(S:2,7),gpu:a30:2,mps:200,shard:8", used="gpu:t4:2(IDX:0,2),gpu:a30:1(IDX:4)"),
    )
    assert {name: (use["total"], use["allocated"]) for name, use in counted["by_type"].items()} == {
        "a100_2g.20gb": (3, 0),
        "untyped": (4, 1),
        "t4": (3, 2),
        "a30": (2, 1),
    }


def test_gpus_of_a_draining_node_are_not_free():
    counted = gpus(node_line("n1", state="MIXED+DRAIN", gres="gpu:4", used="gpu:1"))
    assert (counted["allocated"], counted["free"], counted["unavailable"]) == (1, 0, 3)


@pytest.mark.parametrize("text", ["", "Segmentation fault\n", "NodeName=n1 State=IDLE\n", node_line("n1")[:200]])
def test_output_that_is_no_node_list_is_never_an_empty_cluster(text):
    with pytest.raises(ParseError, match="scontrol show nodes"):
        parse_nodes(text)


@pytest.mark.parametrize("text", ["", "usage: scontrol\n", "PartitionName=a State=UP\n"])
def test_output_that_is_no_partition_list_is_refused(text):
    with pytest.raises(ParseError, match="scontrol show partitions"):
        parse_partitions(text)


def test_public_capture_with_flags():
    nodes = parse_nodes(public_sample("slurm/scontrol-nodes-flags-25.11.txt").read_text())
    assert [(node.name, node.condition, node.reason) for node in nodes] == [
        ("c1", "planned", None),
        ("c3", "drained", "rolling kernel upgrade"),
        ("c10", "failing", "PSU replacement scheduled"),
        ("c6", "down", "NHC: check_hw_eth [eth0] failed"),
    ]


def test_public_capture_on_several_lines():
    (node,) = parse_nodes(public_sample("slurm/scontrol-node-20.11.txt").read_text())
    assert (node.cpus, node.gpus, node.features[1], len(node.partitions)) == (80, {"rtx8000": 8}, "turing", 8)


def test_public_capture_of_partitions():
    batch = parse_partitions(public_sample("slurm/scontrol-partitions.txt").read_text())[0]
    assert (batch.name, batch.state, batch.default, len(expand(batch.nodes))) == ("batch", "INACTIVE", True, 810)
