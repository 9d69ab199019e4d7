import time

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._moab.client import MoabClient
from ansible_collections.hpcops.cluster.plugins.module_utils._moab.idle import parse_walltime
from ansible_collections.hpcops.cluster.plugins.module_utils._moab.query import MoabOptions, query_nodes
from ansible_collections.hpcops.cluster.plugins.modules.moab_idlenodes import ARGUMENT_SPEC
from tests.support.constructed import moab_node as node
from tests.support.constructed import moab_reply
from tests.support.constructed import moab_reservation as reservation
from tests.support.paths import ROOT, public_sample

EXAMPLE = ROOT / "examples/moab"
POOLS = yaml.safe_load((EXAMPLE / "group_vars/moab_server.yml").read_text())["moab_pools"]
NOW = 1_750_000_000
HOUR = 3600


def run(**options):
    warnings = []
    defaults = {name: ARGUMENT_SPEC[name].get("default") for name in MoabOptions._fields}
    result = query_nodes(MoabClient(None, 0), MoabOptions(**{**defaults, **options}), warnings.append)
    return {**result, "warnings": warnings}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)

    def ask(nodes, reservations=(), **options):
        for name, reply in (("nodes", nodes), ("reservations", reservations)):
            (tmp_path / f"{name}.xml").write_text(reply if isinstance(reply, str) else moab_reply(reply))
        return run(nodes_src=f"{tmp_path}/nodes.xml", reservations_src=f"{tmp_path}/reservations.xml", **options)

    return ask


def in_example(**options):
    return run(
        nodes_src=f"{EXAMPLE}/captures/nodes.xml", reservations_src=f"{EXAMPLE}/captures/reservations.xml", **options
    )


def test_real_capture_has_56_nodes_and_none_idle():
    result = run(nodes_src=str(public_sample("moab/mdiag_n.xml")), all=True, fold=True)
    states = [entry["state"].removeprefix("Reserved-") for entry in result["nodes"]]
    assert {state: states.count(state) for state in states} == {"Busy": 24, "Running": 23, "Down": 7, "Drained": 2}
    assert result["idle"] == []
    assert result["partitions"] == [{"name": "gastly", "Nodes": "node[329-384]"}]
    assert [(kind["cores_per_socket"], kind["memory_mb"]) for kind in result["hardware"]] == [(8, 11985)]


def test_real_checknode_capture_gives_configured_not_available_resources():
    (record,) = run(nodes_src=str(public_sample("moab/checknode_one.xml")))["hardware"]
    assert (record["name"], record["cores_per_socket"], record["memory_mb"]) == ("r1i1n1", 20, 64386)


def test_only_exactly_idle_counts_in_natural_order_without_global(ask):
    nodes = [node("n10"), node("GLOBAL"), node("n2"), node("n3", "Running"), node("n4", "idle"), node("n5", None)]
    assert [entry["name"] for entry in ask(nodes)["nodes"]] == ["n2", "n10"]
    everything = ask(nodes, all=True)
    assert [entry["state"] for entry in everything["nodes"]] == ["Idle", "Running", "idle", "Unknown", "Idle"]
    assert everything["idle"] == ["n2", "n10"]


@pytest.mark.parametrize(
    ("features", "idle"),
    [(None, ["a", "b", "c", "d"]), (["ib"], ["a", "b"]), (["ib", "gpu"], ["a"]), (["ib, gpu"], ["a"]), (["i"], [])],
)
def test_every_feature_must_match_whole(ask, features, idle):
    nodes = [node("a", FEATURES="ib,gpu"), node("b", FEATURES="ib"), node("c"), node("d", FEATURES="ib2")]
    assert ask(nodes, features=features)["idle"] == idle


SOON = {"starttime": NOW + HOUR, "endtime": NOW + 9 * HOUR}


@pytest.mark.parametrize(
    ("listed", "options", "blocks"),
    [
        (reservation("r.1"), {}, True),
        (reservation("other.1"), {}, True),
        (reservation("r.1", ""), {}, False),
        (reservation("r.1", "STANDINGRSV,ISACTIVE"), {}, False),
        (reservation("r.1", "WASISACTIVE,ISACTIVE2"), {}, False),
        (reservation("r.1", "ISACTIVE,NOSTANDINGRSV"), {}, True),
        (reservation("r.1", None, starttime=NOW - HOUR, endtime=NOW + HOUR), {}, True),
        (reservation("r.1", None, **SOON), {}, False),
        (reservation("r.1", "", **SOON), {"walltime": "30:00"}, False),
        (reservation("r.1", "", **SOON), {"walltime": "2:00:00"}, True),
        (reservation("r.1", "STANDINGRSV", **SOON), {"walltime": "2:00:00"}, False),
        (reservation("r.1", "", ["bio"], **SOON), {"walltime": "7200", "account": "bio"}, False),
        (reservation("r.1", "", ["bio"], **SOON), {"account": "chem"}, False),
        (reservation("r.1", "", starttime=NOW - 2 * HOUR, endtime=NOW - HOUR), {"walltime": "7200"}, False),
        (reservation("r.1", "", starttime="Tuesday"), {"walltime": "60"}, True),
        (reservation("r.1", accounts=["chem", "bio"]), {"account": "bio"}, False),
        (reservation("r.1", accounts=["biology"]), {"account": "bio"}, True),
        (reservation("r.1", accounts=["bio"]), {}, True),
        (reservation("r.1", "STANDINGRSV,ISACTIVE", ["bio"]), {"account": "chem"}, True),
        (reservation("r.1", "STANDINGRSV,ISACTIVE", ["bio"]), {"account": "bio"}, False),
        (reservation("r.1", children='<ACL type="USER" name="bio"/>'), {"account": "bio"}, True),
        (reservation("r.1", children='<ACL type="ACCT" name="bio" cmp="!="/>'), {"account": "bio"}, True),
        (reservation("r.1", accounts=["bio"], Type="Job"), {"account": "bio"}, True),
    ],
)
def test_which_reservations_block(ask, listed, options, blocks):
    result = ask([node("n1", RSVLIST="r.1")], [listed], all=True, **options)
    (entry,) = result["nodes"]
    expected = ("Reserved-Idle", ["r.1"], []) if blocks else ("Idle", [], ["n1"])
    assert (entry["state"], entry["blocked_by"], result["idle"]) == expected


@pytest.mark.parametrize(
    ("job", "running"), [("9001", None), ("9001[3]", None), ("Moab.7", None), ("east.5", "east.5")]
)
def test_no_acl_lifts_a_jobs_reservation(ask, job, running):
    nodes = [node("n1", "Busy", RSVLIST=job, JOBLIST=running)]
    (entry,) = ask(nodes, [reservation(job, accounts=["bio"])], account="bio", all=True)["nodes"]
    assert (entry["state"], entry["blocked_by"]) == ("Reserved-Busy", [job])


def test_one_admitting_reservation_does_not_lift_another(ask):
    listed = [reservation("mine.1", accounts=["bio"]), reservation("repair.2", AllocNodeList="n2:24,n3")]
    nodes = [node("n1", RSVLIST="mine.1,repair.2"), node("n2", RSVLIST="mine.1"), node("n4", RSVLIST="mine.1")]
    assert ask(nodes, listed, account="bio")["idle"] == ["n4"]


def test_saved_nodes_alone_block_on_every_reservation_and_say_so():
    result = run(nodes_src=f"{EXAMPLE}/captures/nodes.xml", features=["ib"])
    assert result["idle"] == ["nyx2"]
    assert "reservations_src" in result["warnings"][0]


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("30:00", 1800), ("4:00:00", 14400), ("1:00:00:01", 86401)])
def test_walltime_is_read_as_moab_does(text, seconds):
    assert parse_walltime(text) == seconds


@pytest.mark.parametrize("text", ["4h", "-5", "1-00:00:00", "1:2:3:4:5", "1.5"])
def test_other_walltimes_are_refused(text):
    with pytest.raises(InputError, match="walltime is"):
        parse_walltime(text)


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"account": "physics_flux"}, [2, 4, 10]),
        ({"account": "course_flux"}, [2, 4, 5, 10]),
        ({"account": "physics_flux", "features": ["ib"]}, [2, 4]),
        ({"account": "physics_flux", "features": ["fluxm"]}, []),
        ({"account": "a_flux_fluxm"}, [20]),
        ({"account": "physics_fluxg"}, [30]),
        ({"account": "physics_fluxod"}, [40, 41]),
        ({"account": "smith_fluxoe"}, [50, 51]),
        ({"account": "jones_fluxoe"}, [52]),
        ({"account": "other_fluxoe", "features": []}, []),
        ({"features": ["fluxod"]}, [40, 41]),
        ({"features": ["foe", "smith"]}, [50, 51]),
    ],
)
def test_example_policy(options, idle):
    assert in_example(pools=POOLS, **options)["idle"] == [f"nyx{number}" for number in idle]


def test_example_policy_asks_for_flux_unless_told_otherwise(ask):
    nodes = [node("a", FEATURES="flux"), node("b")]
    assert ask(nodes, pools=POOLS, account="x_flux")["idle"] == ["a"]
    assert ask(nodes, pools=POOLS, account="x_flux", features=[])["idle"] == ["a", "b"]


def test_mark_from_a_partition_is_not_reported_as_a_feature():
    assert in_example(pools=POOLS, account="jones_fluxoe")["nodes"][0]["features"] == ["flux", "jones"]


@pytest.mark.parametrize("account", ["physics", "physics_fluxx", "_flux", "flux", "a_flux_b"])
def test_account_in_no_pool_is_refused_before_moab_is_asked(account):
    with pytest.raises(InputError, match=r"none of the pools, which are for \*_flux, "):
        run(pools=POOLS, account=account)


@pytest.mark.parametrize(
    ("pools", "message"),
    [
        ({"accounts": [{"name": "*", "marks": ["big"]}]}, "'big', which is not defined"),
        ({"accounts": [{"name": "*_*"}]}, "2 stars"),
        ({"accounts": [{"name": "bio", "features": ["*"]}]}, "not in its name"),
        ({"marks": [{"name": "big"}, {"name": "big"}]}, "'big' twice"),
    ],
)
def test_faulty_policy_is_refused(pools, message):
    with pytest.raises(InputError, match=message):
        run(pools=pools)


@pytest.mark.parametrize(
    "reply",
    [
        "<Error>not authorized</Error>",
        '<Data><Error code="2">not authorized</Error></Data>',
        '<Data><Status Message="not authorized"/></Data>',
        '<Data status="not authorized"/>',
        "<Data>ERROR: not authorized</Data>",
        '<Data><node NODEID="n1"/><rsv Name="r"/><error>not authorized</error></Data>',
        "ERROR:    not authorized",
    ],
)
def test_error_reply_is_never_an_empty_list(ask, reply):
    for name, replies in (("nodes", (reply, [])), ("reservations", ([node("n1")], reply))):
        with pytest.raises(ParseError, match=rf"{name}\.xml .*not authorized"):
            ask(*replies)


@pytest.mark.parametrize(
    ("nodes", "reservations", "message"),
    [
        ([], [], "lists no nodes"),
        ([node("GLOBAL")], [], "lists no nodes"),
        ([node("n1"), node("n1")], [], "'n1' twice"),
        ([node(None)], [], "no NODEID"),
        ([node("n1")], [reservation(None)], "no Name"),
        ([node("n1")], [node("n1")], "not a list of <rsv>"),
    ],
)
def test_unusable_reply_is_refused(ask, nodes, reservations, message):
    with pytest.raises(ParseError, match=message):
        ask(nodes, reservations)


def test_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(257 << 20)
    with pytest.raises(InputError, match=r"huge\.xml is larger than the limit of 256 MiB"):
        run(nodes_src=file.name)


def test_hardware_has_every_node_in_names_that_slurm_takes(ask):
    nodes = [
        node("n1.east.example", "Down", FEATURES="ib,a|b,x#y", PARTITION="east"),
        node("n2.east.example", PARTITION="east"),
        node("n2.west.example", PARTITION="default"),
        node("192.0.2.7", FEATURES="[NONE]"),
        node("n4", "Down", RCPROC=0, PARTITION="gone"),
        node("n5 State=DOWN"),
    ]
    result = ask(nodes, features=["none"])
    assert result["hardware"][1] == {
        "name": "n1",
        "sockets": 1,
        "cores_per_socket": 24,
        "threads_per_core": 1,
        "memory_mb": 128000,
        "gres": [],
        "features": ["ib"],
    }
    assert result["partitions"] == [
        {"name": "east", "Nodes": "n1,n2.east.example"},
        {"name": "moab", "Nodes": "192.0.2.7,n2.west.example"},
    ]
    assert [entry["id"] for entry in result["left_out"]] == ["n4", "n5 State=DOWN"]
