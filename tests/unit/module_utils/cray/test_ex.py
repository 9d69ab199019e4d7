import json

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._cray import hsm
from ansible_collections.hpcops.cluster.plugins.module_utils._cray.ex import ex_inventory
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ParseError
from tests.support.constructed import hsm_component, hsm_node, hsm_record
from tests.support.paths import public_sample

X = [f"x1000c0s{slot}b0n0" for slot in range(12)]


def read(records, components=None):
    hardware = hsm.parse_hardware(json.dumps(records).encode(), "hw.json")
    listed = components and hsm.parse_components(json.dumps({"Components": components}).encode(), "components.json")
    return ex_inventory(hardware, listed)


@pytest.mark.parametrize("shape", ["flat", "query_s0"])
def test_real_capture_without_components_gives_four_nodes_by_xname(shape):
    inventory = read(json.loads(public_sample(f"cray/hsm_hardware_{shape}.json").read_text()))
    assert sorted(inventory.nodes) == [(f"x0c0s{slot}b0n0", 2, 18, 2, 196608, (), ()) for slot in (21, 24, 26, 28)]
    (warning,) = inventory.warnings()
    assert "roles are unknown" in warning


def test_parts_go_to_their_own_node_in_any_order_and_nesting():
    one, ten = hsm_node("x1c0s0b0n1", sockets=1, dimms=[1024, None]), hsm_node("x1c0s0b0n10", dimms=[4096] * 12)
    nested = {"Cabinets": [{"ID": "x1", "Nodes": [{**node, "Parts": parts} for node, *parts in (one, ten)]}]}
    expected = [("x1c0s0b0n1", 1, 64, 2, 1024), ("x1c0s0b0n10", 2, 64, 2, 49152)]
    for records in (one + ten, (one + ten)[::-1], nested):
        assert sorted(node[:5] for node in read(records).nodes) == expected


def test_only_enabled_compute_nodes_are_kept_under_six_digits():
    hardware = [record for xname in X[:8] for record in hsm_node(xname)] + [hsm_record(X[9], "Node", None)]
    components = [
        hsm_component(X[0], 1228),
        hsm_component(X[1], 2, Enabled=None, State="Off"),
        hsm_component(X[2], 3, Enabled=False),
        hsm_component(X[3], 100006, Role="Management"),
        hsm_component(X[4], 5, Role=None),
        hsm_component(X[5], None),
        hsm_component(X[6], 7, State="Empty"),
        hsm_component(X[8], 9),
        hsm_component(X[9], 10),
        hsm_component("x1000c0s0b0", None, Type="NodeBMC"),
    ]
    inventory = read(hardware, components)
    assert [node["name"] for node in inventory.node_dicts(folded=False)] == ["nid000002", "nid001228"]
    assert {entry.id: entry.reason for entry in inventory.skipped} == {
        X[2]: "disabled",
        X[3]: "role is Management",
        X[4]: "role is missing",
        X[5]: "no NID",
        X[6]: "state is Empty",
        X[7]: "not among the components",
        X[8]: "no hardware in HSM",
        X[9]: "no hardware in HSM",
    }
    assert [warning.partition(":")[0] for warning in inventory.warnings()] == [X[5], "nid000009, nid000010", X[7]]


@pytest.mark.parametrize(
    ("models", "gres"),
    [
        (["NVIDIA A100-SXM4-40GB"] * 4, [(4, "/dev/nvidia[0-3]")]),
        (["GH200 120GB"], [(1, "/dev/nvidia0")]),
        (["AMD Instinct MI250X"] * 4, [(8, "/dev/dri/renderD[128-135]")]),
        (["MI300A"] * 4, [(4, "/dev/dri/renderD[128-131]")]),
        (["Stratix 10"], []),
    ],
)
def test_accelerators(models, gres):
    inventory = read(hsm_node(X[0], accelerators=models), [hsm_component(X[0], 1)])
    assert [(entry.amount, entry.file) for entry in inventory.nodes[0].gres] == gres
    assert bool(inventory.warnings()) == (not gres)


def test_gpu_among_the_processors_is_not_a_socket():
    gpu = hsm_record(f"{X[0]}p2", "Processor", {"ProcessorType": "GPU", "Manufacturer": "NVIDIA", "TotalCores": 108})
    (node,) = read([*hsm_node(X[0]), gpu]).nodes
    assert (node.sockets, node.gres[0].amount) == (2, 1)


def test_memory_without_dimms_comes_from_the_nodes_total():
    records = hsm_node(X[0], dimms=())
    records[0]["NodeLocationInfo"] = {"MemorySummary": {"TotalSystemMemoryGiB": 480}}
    assert read(records).nodes[0].memory_mb == 491520


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        (hsm_node(X[0], sockets=0), "no usable core"),
        (hsm_node(X[0], cores=None), "no usable core"),
        (hsm_node(X[0], threads=100), "no usable core"),
        (hsm_node(X[0], dimms=()), "no memory"),
        ([*hsm_node(X[0]), hsm_record(f"{X[0]}p2", "Processor", {"TotalCores": 8})], "processors differ"),
    ],
)
def test_half_discovered_node_is_left_out_with_a_warning(records, reason):
    inventory = read(records, [hsm_component(X[0], 1)])
    assert inventory.nodes == []
    assert reason in inventory.warnings()[0]


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ([hsm_component(X[0], 1), hsm_component(X[1], 1)], "the same NID, 1"),
        ([hsm_component(X[0], 1), hsm_component(X[0], 2)], "twice"),
        ([hsm_component(X[0], "one")], "the NID 'one'"),
        ([hsm_component(X[0], 1, Enabled="false")], "true or false"),
        (hsm_node(X[0]), "components.json has no component"),
    ],
)
def test_unusable_components_are_refused(components, message):
    with pytest.raises(ParseError, match=message):
        read(hsm_node(X[0]) + hsm_node(X[1]), components)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "is empty"),
        (b'[\n{"ID": "x1', "cut off or is not JSON, at line 2, column 8"),
        (b'[[results]]\nID = "x1"', "--format json"),
        (b"[" * 100_000, "is not JSON"),
        (b"\xff\xff\xff", "is not JSON"),
        (b'{"title": "Unauthorized", "detail": "token expired", "status": 401}', "error from HSM: 'token expired'"),
        (json.dumps([hsm_component(X[0], 1)]).encode(), "no hardware record"),
        (b"[]", "no hardware record"),
        (b"null", "no hardware record"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_hardware_is_refused(data, message):
    with pytest.raises(ParseError, match=rf"^hw\.json .*{message}"):
        hsm.parse_hardware(data, "hw.json")


def test_part_of_unknown_status_never_shrinks_its_node():
    *records, last = hsm_node(X[0], dimms=[1024, 1024])
    assert read([*records, {**last, "Status": " POPULATED "}]).nodes == read([*records, last]).nodes
    with pytest.raises(ParseError, match="the Status 'present'"):
        read([*records, {**last, "Status": "Present"}])
