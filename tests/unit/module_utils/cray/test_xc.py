import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._cray import xc
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import expand
from tests.support.constructed import large_xc, xc_node, xtcli, xthwinv


def read(hardware, status):
    boards = xc.parse_hardware((hardware if isinstance(hardware, str) else xthwinv(hardware)).encode(), "hw.xml")
    return xc.xc_inventory(boards, xc.parse_status(status.encode(), "status.txt"), "status.txt")


def test_record_is_named_by_nid_with_cores_per_socket_and_mib():
    (node,) = read([xc_node(7, cores=36, sockets=2, threads=2, gb=64)], xtcli([7])).nodes
    assert node[:5] == ("nid00007", 2, 18, 2, 65536)


@pytest.mark.parametrize(
    ("accelerators", "gres"),
    [
        ([], [("craynetwork", 4, None)]),
        (["GPU"], [("craynetwork", 4, None), ("gpu", 1, "/dev/nvidia0")]),
        (["GPU"] * 4, [("craynetwork", 4, None), ("gpu", 4, "/dev/nvidia[0-3]")]),
        (["MIC"], [("craynetwork", 2, None), ("mic", 1, "/dev/mic0")]),
        (["MIC", "GPU", "MIC"], [("craynetwork", 2, None), ("gpu", 1, "/dev/nvidia0"), ("mic", 2, "/dev/mic[0-1]")]),
    ],
)
def test_gres(accelerators, gres):
    inventory = read([xc_node(0, accelerators=accelerators)], xtcli([0]))
    assert [(entry.name, entry.amount, entry.file) for entry in inventory.nodes[0].gres] == gres
    assert inventory.warnings() == []


def test_unknown_accelerator_is_one_warning_for_all_its_nodes():
    inventory = read([xc_node(nid, accelerators=["FPGA"] * 2) for nid in range(8)], xtcli(range(8)))
    (warning,) = inventory.warnings()
    assert "nid00004 and 3 more: the accelerator type 'FPGA' is unknown" in warning
    assert [entry.name for entry in inventory.nodes[0].gres] == ["craynetwork"]


def test_each_node_left_out_has_its_reason():
    statuses = ["empty", "enabled", "disabled", "empty", "enabled", "enabled"]
    status = xtcli(range(7), service=[0, 1], states={0: "empty", 3: "empty", 4: "disabled", 5: "off"})
    inventory = read([xc_node(nid, status=word) for nid, word in enumerate(statuses)], status)
    assert [node.name for node in inventory.nodes] == ["nid00005"]
    assert [tuple(entry.values()) for entry in inventory.skipped_dicts()] == [
        ("c0-0c0s1n2", "c0-0c0s1n2", "not listed by xthwinv"),
        ("nid00000", "c0-0c0s0n0", "service node"),
        ("nid00001", "c0-0c0s0n1", "service node"),
        ("nid00002", "c0-0c0s0n2", "status is disabled"),
        ("nid00003", "c0-0c0s0n3", "status is empty"),
        ("nid00004", "c0-0c0s1n0", "state is disabled"),
    ]
    assert inventory.warnings() == ["c0-0c0s1n2: left out: not listed by xthwinv."]


def test_status_cut_anywhere_never_makes_a_service_node_a_compute_node():
    status = xtcli(range(2), service=[1])
    for length in range(status.rindex("]") + 1):
        with pytest.raises(ParseError, match=r"status\.txt"):
            read([xc_node(0), xc_node(1)], status[:length])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "smw:~> xtcli status p0\n\n" + text.replace("\n", "\n\n"),
        lambda text: text.replace("  ", "\t"),
        str.upper,
    ],
)
def test_status_as_saved_reads_like_a_clean_one(saved):
    assert [node.name for node in read([xc_node(0), xc_node(1)], saved(xtcli([0, 1], [0]))).nodes] == ["nid00001"]


@pytest.mark.parametrize(
    ("hardware", "message"),
    [
        ([xc_node(1, cores=35)], "hw.xml, line 6: the node c0-0c0s0n1 has 35 cores, which 2 sockets cannot share"),
        ([xc_node(1, sockets=0)], "has the sockets '0'"),
        ([xc_node(1, gb="")], "has no memory/sizeGB"),
        ([xc_node(1, gb="64 GB")], "has the memory/sizeGB '64 GB'"),
        ([xc_node(1).replace("<nid>1<", "<nid>100000<")], "has the nid '100000'"),
        ([xc_node(1), xc_node(2).replace("<nid>2<", "<nid>1<")], "repeats the nid or cname of c0-0c0s0n1"),
        ([xc_node(1).replace("cname", "id")], "without a cname at line 6"),
        ('<inventory><node_list><node id="c0-0c0s0n1" nid="1"/></node_list></inventory>', "capital X"),
    ],
)
def test_unusable_hardware_is_refused(hardware, message):
    with pytest.raises(ParseError, match=message):
        read(hardware, xtcli([1, 2]))


def test_folded_records_name_exactly_the_nodes_of_each_kind():
    folded = read(*large_xc(300)).node_dicts(folded=True)
    assert [(kind["memory_mb"], kind["sockets"], expand(kind["name"])) for kind in folded] == [
        (memory, sockets, [f"nid{nid:05}" for nid in range(first, 304, 3)])
        for first, memory, sockets in [(4, 131072, 2), (5, 65536, 1), (6, 65536, 2)]
    ]
