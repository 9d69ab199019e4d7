"""slurm_reservation and the list behind slurm_reservations, on real Slurm. The results are read with scontrol."""

import calendar
import re
import time

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.steps import set_reservations
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.run import run_module, run_step

LATER = {"start": "2036-03-03T08:00Z", "duration": "02:00:00", "users": "root"}
MONDAY = calendar.timegm((2036, 3, 3, 8, 0, 0))


@pytest.fixture(scope="module")
def cluster(release):
    """A cluster without slurmdbd."""
    with SlurmCluster(release) as slurm:
        slurm.configure({"Licenses": "matlab:8,ansys:4"}, accounting=False)
        yield slurm.start()


class ReservationClient:
    def __init__(self, cluster, folder):
        self.cluster, self.options = cluster, {"bin_dir": cluster.bin_dir, "config_dir": folder}

    def one(self, name="r", **options):
        return run_module("slurm_reservation", name=name, **self.options, **options)

    def listed(self, *entries, **options):
        host = HostOptions("head", [], str(self.options["config_dir"]), str(self.cluster.bin_dir), 60)
        return run_step("_accounts_step", set_reservations, host, entries, **options)

    def shown(self):
        text = self.cluster.run("env", "SLURM_TIME_FORMAT=%s", "scontrol", "-o", "show", "reservations")
        # 26.05 joins licences with semicolons.
        text = text.replace(";", ",")
        lines = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in text.splitlines() if "=" in line]
        return {line["ReservationName"]: line for line in lines}

    def by_hand(self, verb, name, words=""):
        self.cluster.run("scontrol", verb, f"ReservationName={name}", *words.split())

    def creations(self):
        """Count the reservations that Slurm has created, to distinguish an update from a recreation."""
        return len(re.findall("Created reservation", (self.cluster.log / "slurmctld.log").read_text()))


@pytest.fixture
def client(cluster, tmp_path):
    client = ReservationClient(cluster, tmp_path)
    yield client
    cluster.attempt("scancel", "--partition=all")
    wait_until(lambda: not cluster.run("squeue", "-h"), "the jobs to end")
    for name in client.shown():
        client.by_hand("delete", name)


def warnings(result):
    return str(result.get("warnings", ""))


def test_each_change_shows_in_slurm_and_is_made_once(client):
    """Each step replaces the previous options. Its last value says whether the reservation must be recreated."""
    steps = [
        ({"nodes": "c02, c01"}, {"Nodes": "c[01-02]", "StartTime": str(MONDAY), "Duration": "02:00:00"}, True),
        ({"nodes": ["c[01-01]", "g01"], "users": "root,daemon"}, {"NodeCnt": "2", "Users": "daemon,root"}, False),
        ({"nodes": "c01", "start": "2036-03-03 10:00+01:00"}, {"EndTime": str(MONDAY + 3 * 3600)}, False),
        (
            {"nodes": "c01", "flags": "maintenance,daily,static_alloc"},
            {"Flags": "MAINT,DAILY,SPEC_NODES,STATIC"},
            True,
        ),
        ({"nodes": "c01", "flags": ["WEEKLY", "MAGNETIC"]}, {"Flags": "WEEKLY,SPEC_NODES,MAGNETIC"}, True),
        (
            {"nodes": "c01", "flags": "WEEKEND,FLEX,IGNORE_JOBS"},
            {"Flags": "FLEX,IGNORE_JOBS,WEEKEND,SPEC_NODES"},
            False,
        ),
        (
            {"nodes": "c01", "flags": "OVERLAP,PURGE_COMP=10"},
            {"Flags": "OVERLAP,SPEC_NODES,PURGE_COMP=00:10:00"},
            False,
        ),
        ({"nodes": "c01", "licenses": {"matlab": 2}}, {"Flags": "SPEC_NODES", "Licenses": "matlab:2"}, True),
        ({"nodes": "all", "accounts": "Physics"}, {"NodeCnt": "4", "Licenses": "(null)", "Accounts": "physics"}, False),
        ({"nodes": "g01", "partition": "gpu", "users": "-daemon"}, {"Users": "-daemon", "Accounts": "(null)"}, True),
        ({"partition": "gpu", "users": None, "groups": "root"}, {"Nodes": "g[01-02]", "Groups": "root"}, True),
        ({"node_count": 1, "flags": "REPLACE_DOWN"}, {"NodeCnt": "1", "Flags": "REPLACE_DOWN"}, True),
        ({"node_count": 3, "flags": "REPLACE_DOWN"}, {"NodeCnt": "3"}, False),
        ({"licenses": "ansys,matlab*3"}, {"NodeCnt": "0", "Licenses": "ansys:1,matlab:3", "Flags": "ANY_NODES"}, True),
        ({"licenses": "ansys:4", "duration": "UNLIMITED"}, {"Licenses": "ansys:4", "Duration": "365-00:00:00"}, False),
    ]
    for options, expected, is_anew in steps:
        made = client.creations()
        assert client.one(**{**LATER, **options})["changed"], options
        assert {key: client.shown()["r"][key] for key in expected} == expected
        assert client.creations() - made == is_anew, options
        assert not client.one(**{**LATER, **options})["changed"], options
    assert client.one(state="absent", check_mode=True)["changed"]
    assert client.one(state="absent")["changed"]
    assert client.shown() == {}
    assert list(client.options["config_dir"].iterdir()) == []


def test_now_keeps_its_meaning_and_a_listed_window_that_is_over_does_not_come_back(client):
    short = {"name": "short", "nodes": "c02", "start": "now", "duration": "2s", "users": "root"}
    long = {**short, "name": "long", "nodes": "c01", "duration": "1h"}
    client.listed(short, long)
    start = int(client.shown()["long"]["StartTime"])
    wait_until(lambda: time.time() > start + 2, "the short one to end")
    client.cluster.attempt("scontrol", "delete", "ReservationName=short")  # as Slurm does within a minute
    again = client.listed(short, long)
    assert not again["changed"]
    assert "is over" in warnings(again)
    client.listed(short, {**long, "duration": "2h"})
    assert {name: (r["StartTime"], r["Duration"]) for name, r in client.shown().items()} == {
        "long": (str(start), "02:00:00")
    }


@pytest.mark.parametrize(("flag", "step"), [("DAILY", 86400), ("WEEKLY", 7 * 86400), ("HOURLY", 3600)])
def test_repeating_reservation_that_slurm_has_advanced_is_unchanged_and_ours(client, flag, step):
    entry = {"name": "r", "nodes": "c01", **LATER, "duration": "30", "flags": flag}
    client.listed(entry)
    client.by_hand("update", "r", "Skip")
    assert client.shown()["r"]["StartTime"] == str(MONDAY + step)
    assert not client.listed(entry)["changed"]
    # A first start in the past means its next occurrence.
    assert client.listed({**entry, "start": "2020-01-06T08:00"})["changed"]
    assert -400 < int(client.shown()["r"]["StartTime"]) - time.time() <= step + 3600
    assert not client.listed({**entry, "start": "2020-01-06T08:00"})["changed"]
    client.listed()
    assert client.shown() == {}


def test_maintenance_names_the_jobs_that_overlap_it(client):
    cluster = client.cluster
    week = cluster.submit("-w", "c01", "-t", "7-0", "-o", "/dev/null", user="daemon")
    others = cluster.submit("-w", "c02", "-t", "5"), cluster.submit("-w", "g01", "-t", "7-0")
    for job in (week, *others):
        cluster.wait_for_job(job, "RUNNING")
    end = cluster.run("squeue", "-h", "-j", week, "-o", "%e").strip()
    window = {"nodes": "c[01-02]", "start": "now+1day", "duration": "4h", "users": "root"}
    words = ("Nodes=c[01-02]", "StartTime=now+1day", "Duration=240", "Users=root", "Flags=MAINT")
    assert "busy" in cluster.attempt("scontrol", "create", "ReservationName=r", *words).stderr

    refused = client.one(**window, flags="MAINT", check_mode=True, succeeds=False)
    assert f"overlaps 1 running job: {week} (daemon, on c01, until {end}" in refused["msg"]
    for check_mode, changed, exists in ((True, True, False), (False, True, True), (False, False, True)):
        result = client.one(**window, flags="MAINT,IGNORE_JOBS", check_mode=check_mode)
        assert (result["changed"], "r" in client.shown()) == (changed, exists)
        assert f"{week} (daemon, on c01, until {end}" in warnings(result)
        assert [(job["id"], job["user"], job["end"][:19]) for job in result["overlapping_jobs"]] == [
            (week, "daemon", end)
        ]
    assert result["overlapping_jobs"] == refused["overlapping_jobs"]
    assert cluster.job_state(week) == "RUNNING"


def test_removing_an_entry_deletes_only_a_reservation_that_the_list_created(client):
    entries = [{"name": name, "nodes": node, **LATER} for name, node in (("a", "c01"), ("b", "c02"), ("same", "g01"))]
    client.by_hand("create", "same", f"Nodes=g01 StartTime=uts{MONDAY} Duration=120 Users=root")
    client.one("task", nodes="g02", **LATER)
    before = client.shown()
    taken = client.listed(*entries[:2], {**entries[2], "users": "daemon"}, succeeds=False)
    assert '"same" in Slurm was not made by hpcops.cluster' in taken["msg"]
    assert "It stays" in warnings(client.one("same", state="absent"))
    clash = client.listed(entries[0], {**entries[1], "nodes": "g02"}, succeeds=False)
    assert '"b" and "task" would have g02 at the same time' in clash["msg"]
    assert client.shown() == before

    assert client.listed(*entries)["changes"] == ["set the reservation a", "set the reservation b"]
    client.by_hand("delete", "b")
    client.by_hand("create", "b", f"Nodes=c02 StartTime=uts{MONDAY} Duration=120 Users=daemon")
    job = client.cluster.submit("--reservation=a")
    assert f"cannot delete it while these jobs use it: {job} (root, pending)" in client.listed(succeeds=False)["msg"]
    assert "in use" in client.cluster.attempt("scontrol", "delete", "ReservationName=a").stderr
    client.cluster.run("scancel", job)
    assert client.listed()["changes"] == ["delete the reservation a"]
    assert client.shown().keys() == {"b", "same", "task"}

    client.listed({**entries[2], "users": "daemon", "force": True})
    assert client.shown()["same"]["Users"] == "daemon"
    client.listed()
    assert client.shown().keys() == {"b", "task"}


def test_reservation_that_slurm_refuses_to_recreate_is_restored(client):
    client.by_hand("create", "other", f"Nodes=g01 StartTime=uts{MONDAY} Duration=120 Users=root")
    client.one(nodes="c01", **LATER)
    before = client.shown()
    assert "Slurm did not accept" in client.one(node_count=2, partition="gpu", **LATER, succeeds=False)["msg"]
    assert client.shown() == before
    assert client.one(state="absent")["changed"]


def test_names_that_slurm_enforces_are_checked_as_slurm_checks_them(release, tmp_path):
    with SlurmCluster(release) as cluster:
        cluster.configure({"AccountingStorageEnforce": "associations"})
        client = ReservationClient(cluster.start(nodes=[]), tmp_path)
        for key, name, cause in (("accounts", "nope", "no account nope"), ("users", "daemon", "is in no account")):
            options = {**LATER, "nodes": "c01", "users": None, key: name}
            assert cause in client.one(**options, check_mode=True, succeeds=False)["msg"]
            words = ("ReservationName=r", "Nodes=c01", "StartTime=now", "Duration=5", f"{key}={name}")
            assert cluster.attempt("scontrol", "create", *words).returncode
        assert client.one(**LATER, nodes="c01", accounts="root")["changed"]
