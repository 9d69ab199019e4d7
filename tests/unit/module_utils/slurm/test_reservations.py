"""Reading entries, and planning by the calendar. tests/cluster/test_reservations.py has what Slurm can check."""

import datetime
import shutil

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.reservations.booking import Existing
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.reservations.cluster import ReservationCluster
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.reservations.plan import make_plan
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.reservations.record import FILE_NAME, read_record
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.reservations.request import parse_requests
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.zone import time_zone
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.reservations import read_reservations
from tests.support.paths import ROOT

NODES = frozenset(("n1", "n2", "n3"))
CLUSTER = ReservationCluster(NODES, {"main": NODES}, "main", {"matlab": 4}, Release(22, 5), None, {}, [])
ENTRY = {"name": "r", "nodes": "n1", "start": "2031-03-01T08:00", "duration": "02:00:00", "users": "root"}
GROUPS = {"slurm_compute": ["n1.lab", "n2.lab", "n3.lab"], "rack": ["head", "n2.lab"], "heads": ["head"]}


def at(text):
    return int(datetime.datetime.fromisoformat(text).timestamp())


NOW = at("2031-02-01T12:00+01:00")


@pytest.fixture(autouse=True)
def controller_in_berlin():
    with time_zone("Europe/Berlin"):
        yield


def plan(changes="", earlier=None, now=NOW, is_list=True, **in_slurm):
    """`changes` is YAML that overrides ENTRY. Slurm has the `earlier` plan's reservations, changed by `in_slurm`."""
    entry = {**ENTRY, **(yaml.safe_load(changes) or {})}
    entries = read_reservations([entry], GROUPS, lambda hosts: [host.partition(".")[0] for host in hosts])
    made = earlier.bookings if earlier and not in_slurm.pop("is_gone", False) else {}
    existing = {name: Existing(each._replace(**in_slurm), each.nodes, True) for name, each in made.items()}
    record = earlier.record if earlier else {}
    return make_plan(parse_requests(entries), record, CLUSTER._replace(existing=existing), now, is_list)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("start: 2031-03-01T08:00", "2031-03-01T07:00Z"),
        ("start: 2031-03-01 08:00:00", "2031-03-01T07:00Z"),
        ("start: 2031-03-01T08:00:00Z", "2031-03-01T08:00Z"),
        ("start: 2031-03-01 08:00:00 -5", "2031-03-01T13:00Z"),
        ("start: '2031-03-01 08:00+0530'", "2031-03-01T02:30Z"),
        ("start: 2031-07-01", "2031-06-30T22:00Z"),
        ("start: 1 Mar 2031 8:00", "2031-03-01T07:00Z"),
        ("{start: 2031-03-01 08:00, timezone: Asia/Tokyo}", "2031-02-28T23:00Z"),
        ("start: NOW + 2 hours", "2031-02-01T13:00Z"),
        ("start: now+90", "2031-02-01T11:01:30Z"),
        ("start: tomorrow 08:00", "2031-02-02T07:00Z"),
        ("start: 08:00", "2031-02-02T07:00Z"),
        ("start: '22:00'", "2031-02-01T21:00Z"),
    ],
)
def test_start_as_it_is_written(written, meant):
    assert plan(written).bookings["r"].start == at(meant)


@pytest.mark.parametrize(
    ("written", "minutes"),
    [
        *(("duration: 02:00:00", 120), ("duration: '90'", 90), ("duration: 45", 45), ("duration: 1-12", 2160)),
        *(("duration: 1-00:30", 1470), ("duration: 1h 30min", 90), ("duration: 2 Days", 2880)),
        *(("{duration: null, end: 2031-03-01 09:30:00}", 90), ("{duration: null, end: '06:00'}", 22 * 60)),
    ],
)
def test_length_as_it_is_written(written, minutes):
    booking = plan(written).bookings["r"]
    assert booking.end - booking.start == minutes * 60


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("duration: 2:00:00", "the number 7200"),
        ("duration: 0", "not a duration"),
        ("duration: 2 months", "not a duration"),
        ("start: 22:00", "without quotes"),
        ("start: null", "no start"),
        ("start: 03/01/2031", "unambiguous time"),
        ("start: 2031-02-30T08:00", "day"),
        ("start: 9999-12-31T23:00", "year"),
        ("start: 2031-10-26T02:30", "occurs twice"),
        ("timezone: Berlin", "does not know"),
        ("end: 2031-03-02", "either end or duration"),
        ("{end: 2031-02-28, duration: null}", "not after its start"),
        ("node: n1", "Did you mean nodes?"),
        ("nodes: n[1-5]", "n[4-5] is not among"),
        ("nodes: n[1-", "bracket"),
        ("{nodes: [], partition: main}", "nodes is empty"),
        ("nodes: null", "reserves nothing"),
        ("node_count: 1", "both nodes and node_count"),
        ("{nodes: null, node_count: 4}", "main has 3"),
        ("partition: mian", "Did you mean main?"),
        ("node_groups: [racks]", "not a group of the inventory"),
        ("node_groups: heads", "no host of its node_groups"),
        ("licences: {matlab: 5}", "Slurm has 4"),
        ("licenses: 'matlab: 2'", "{matlab: 2}"),
        ("users: null", "needs users, groups or accounts"),
        ("users: [no]", "in quotes"),
        ("users: nobody-by-this-name", "no user"),
        ("users: root,-daemon", "minus"),
        ("{users: null, groups: rack}", "use node_groups"),
        ("flags: MAINTENENCE", "Did you mean MAINT?"),
        ("flags: [DAILY, WEEKLY]", "only one"),
        ("flags: TIME_FLOAT", "scontrol"),
        ("flags: USER_DELETE", "24.05"),
        ("state: gone", "present or absent"),
    ],
)
def test_bad_entry_is_refused_by_name(written, cause):
    with pytest.raises(InputError, match=r'^The reservation "r": ') as caught:
        plan(written)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("value", "cause"),
    [([ENTRY, ENTRY], "twice"), ([ENTRY, {}], "Reservation 2"), (ENTRY, "not a list"), ([{"name": "a b"}], "letters")],
)
def test_bad_list_is_refused(value, cause):
    with pytest.raises(InputError, match=cause):
        read_reservations(value, {}, list)


def test_groups_add_their_nodes_to_those_named():
    assert plan("node_groups: rack").bookings["r"].nodes == "n[1-2]"


def test_repeating_reservation_keeps_its_time_of_day_when_the_clocks_change():
    nightly = "{start: 2031-03-01T22:00, duration: 8h, flags: DAILY}"
    moved = {"start": at("2031-03-29T22:00+01:00"), "end": at("2031-03-30T06:00+02:00")}
    assert not plan(nightly, plan(nightly), moved["start"] + 60, **moved).changes
    assert plan(nightly, now=at("2031-07-01T12:00Z")).bookings["r"].start == at("2031-07-01T22:00+02:00")


@pytest.mark.parametrize(
    ("flag", "first"), [("WEEKDAY", "2031-02-03"), ("WEEKEND", "2031-02-02"), ("WEEKLY", "2031-02-05")]
)
def test_next_occurrence_on_a_saturday_of_a_reservation_that_began_on_a_wednesday(flag, first):
    assert plan(f"{{start: 2031-01-01T08:00, flags: {flag}}}").bookings["r"].start == at(f"{first}T08:00+01:00")


def test_window_under_way_starts_now_and_keeps_its_end():
    now = at("2031-03-01T09:00+01:00")
    first = plan(now=now)
    assert first.bookings["r"][1:3] == (now, now + 3600)
    assert not plan("", first, now + 60).changes


def test_window_that_was_extended_by_hand_outlasts_its_entrys_end():
    late = at("2031-03-01T11:00+01:00")
    assert not plan("", plan(), late, end=late + 3600).changes
    assert plan("duration: 1h", plan(), late - 5400).changes["r"].after is None


def test_task_reevaluates_now_after_its_reservation_is_gone_but_the_list_does_not():
    later = NOW + 86400
    task, listed = plan("start: now", is_list=False), plan("start: now")
    assert plan("start: now", task, later, is_list=False, is_gone=True).bookings["r"].start == later
    assert not plan("start: now", listed, later, is_gone=True).changes


def test_reservation_that_slurm_has_purged_is_not_recreated():
    idle = "{start: now, flags: PURGE_COMP}"
    assert not plan(idle, plan(idle), NOW + 600, is_gone=True).changes


def test_reservation_with_our_name_but_another_start_is_not_ours():
    with pytest.raises(ClusterError, match="not made by hpcops"):
        plan("", plan(), start=at("2031-03-01T07:00+01:00"))


def test_record_of_version_1_still_says_what_is_ours(tmp_path):
    shutil.copy(ROOT / "tests/fixtures/formats/reservations-1.json", tmp_path / FILE_NAME)
    record = read_record(tmp_path)
    (made,) = record["cooling"].made
    assert (made.start, made.nodes) == (at("2031-03-01T08:00Z"), "n[1-2]")
    cluster = CLUSTER._replace(existing={"cooling": Existing(made, made.nodes, True)})
    assert make_plan([], record, cluster, NOW, is_list=True).changes["cooling"].after is None


@pytest.mark.parametrize(("text", "cause"), [("", "damaged"), ("[]", "damaged"), ('{"format_version": 2}', "later")])
def test_record_that_cannot_be_read_is_named(tmp_path, text, cause):
    (tmp_path / FILE_NAME).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_record(tmp_path)


def test_reservation_is_deleted_when_it_stops_repeating_after_its_first_window():
    moved = {"start": at("2031-03-09T08:00+01:00"), "end": at("2031-03-09T10:00+01:00")}
    assert plan("", plan("flags: DAILY"), moved["start"] - 60, **moved).changes["r"].after is None
