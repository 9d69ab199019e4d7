"""The stored days, tested against a fake slurmdbd."""

import errno
import os
import random
import shutil
import threading

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support import billing
from tests.support.fake_accounting import DAY, HOUR, FakeAccounting, Job, utc

MARCH = utc("2025-03-01")
RATES = {"cpu_hour": 1, "gpu_hour": 10}


@pytest.fixture
def slurm():
    """An hour of one CPU at noon on each day of March."""
    noons = range(MARCH + 12 * HOUR, MARCH + 31 * DAY, DAY)
    return FakeAccounting(utc("2025-04-10"), [Job(number, noon, noon + HOUR) for number, noon in enumerate(noons, 1)])


@pytest.fixture
def march(slurm, tmp_path):
    def ask(**options):
        slurm.windows.clear()
        return slurm.usage(**{"since": "2025-03", "store": tmp_path / "store", "rates": RATES, **options})

    return ask


def hours(result):
    return result["totals"]["cpu_hours"]


@pytest.mark.parametrize("seed", range(12))
def test_any_split_gives_the_same_totals_with_and_without_the_store(seed, tmp_path):
    dice, zone = random.Random(seed), ["Europe/Berlin", "America/Havana", "Asia/Kathmandu"][seed % 3]
    jobs = [Job(**run, utilization=dice.choice([None, 3, 90])) for run in billing.random_runs(dice, 40, zone)]
    slurm = FakeAccounting(utc("2025-04-10"), jobs)

    whole = billing.check_any_split(slurm.usage, tmp_path, jobs, zone, dice)

    assert whole["waste"]["jobs"]
    assert whole["waste"]["low_utilization"]["worst"]


@pytest.mark.parametrize("options", [{}, {"accounts": ["science"]}, {"group_by": ["day", "user", "qos", "gpu_type"]}])
@pytest.mark.parametrize(("since", "until"), [("2025-01", "2025-05"), ("2025-03-29T07:30", "now")])
def test_whole_months_and_parts_of_days_are_as_without_the_store(tmp_path, since, until, options):
    dice = random.Random(1)
    runs = billing.random_runs(dice, 60, "UTC")
    jobs = [Job(**{**run, "suspended": ()}, utilization=dice.choice([3, 90])) for run in runs]
    slurm = FakeAccounting(utc("2025-05-02T10:00:00"), [*jobs, Job(900, MARCH - DAY, None)])
    options = {"since": since, "until": until, "rates": RATES, **options}

    assert slurm.usage(store=tmp_path, **options) == slurm.usage(store=tmp_path, **options) == slurm.usage(**options)


def test_each_finished_day_is_asked_for_once_within_the_limit(slurm, march):
    slurm.dbd_settings["MaxQueryTimeRange"] = "10:00:00"
    slurm.jobs.append(Job(99, MARCH + 5 * HOUR, MARCH + 25 * HOUR))
    slurm.now = utc("2025-03-31T14:00:00")

    totals = march()["totals"]
    assert (totals["jobs"], totals["cpu_hours"]) == (32, 51)
    assert max(until - since for since, until in slurm.windows) == 10 * HOUR
    # The windows of one day overlap by a second.
    assert 0 <= sum(until - since for since, until in slurm.windows) - (slurm.now - MARCH) < len(slurm.windows)
    assert hours(march()) == 51
    assert min(slurm.windows)[0] == utc("2025-03-31")


def test_late_record_has_only_its_day_read_again(slurm, march):
    march()
    slurm.jobs.append(Job(99, utc("2025-03-17"), utc("2025-03-17") + 2 * HOUR))

    assert hours(march()) == 33
    assert slurm.windows == [(utc("2025-03-17"), utc("2025-03-18"))]


def test_correction_that_the_sums_do_not_show_takes_reread(slurm, march):
    march()
    slurm.jobs[4].account = "arts"

    assert len(march()["accounts"]) == 1
    assert len(march(reread=True)["accounts"]) == len(march()["accounts"]) == 2


def test_job_that_ends_later_is_followed_without_reading_its_days_again(slurm, march):
    slurm.jobs.append(job := Job(99, utc("2025-03-30"), None, tres="cpu=1,gres/gpu=1"))
    assert (march()["totals"]["gpu_hours"], march()["waste"]["gpu_hours"]) == (48, 0)
    job.end, job.state = utc("2025-04-09"), "FAILED"

    assert (march()["waste"]["gpu_hours"], slurm.windows) == (48, [])
    assert march() == march(store=None)


def test_job_that_ends_and_is_purged_between_two_runs_is_kept(slurm, march):
    slurm.jobs[29:] = [Job(99, utc("2025-03-30"), None)]
    before = march()["totals"]
    slurm.jobs.clear()

    assert (before["jobs"], before["cpu_hours"]) == (30, 29 + 48)
    assert march()["totals"] == march()["totals"] == before


@pytest.mark.parametrize(("store", "seen_running"), [({}, 48), ({"store": None}, 0)])
def test_runaway_job_is_named_and_billed_only_as_far_as_it_was_seen_running(slurm, march, store, seen_running):
    slurm.jobs.append(job := Job(99, utc("2025-03-30"), None))
    assert hours(march(**store)) == 31 + 48
    job.lost = True

    result = march(**store)

    assert (hours(result), result["runaway_jobs"]) == (31 + seen_running, {"count": 1, "ids": ["99"]})
    assert "sacctmgr show runawayjobs" in result["notes"][0]
    assert march(accounts=["arts"], **store)["notes"] == []


def test_earlier_run_that_never_ended_is_a_runaway_though_its_job_runs(slurm, march):
    slurm.jobs += [Job(99, utc("2025-03-20"), None, lost=True), Job(99, utc("2025-03-31"), None)]

    assert (hours(march()), march()["runaway_jobs"]["count"]) == (31 + 24, 1)


@pytest.mark.parametrize("reread", [False, True])
def test_history_outlives_a_purge(slurm, march, reread):
    slurm.jobs.append(Job(99, utc("2025-03-20T20:00:00"), utc("2025-03-20T21:00:00")))
    before = march()
    del slurm.jobs[:20]
    slurm.sums_since = utc("2025-03-21")

    assert march(reread=reread) == before
    assert (march(), slurm.windows) == (before, [])
    assert "2025-03-05 may be missing" in march(since="2025-03-05T06:00", until="2025-03-07")["notes"][0]


def test_purge_by_the_time_of_submission_is_no_correction(slurm, march):
    slurm.jobs.append(Job(99, utc("2025-03-20"), utc("2025-03-21"), submit=utc("2025-01-01")))
    before = march()
    slurm.jobs.pop()
    slurm.sums_since = utc("2025-03-21")

    assert march() == before


def test_job_that_slurmdbd_has_lost_is_kept_and_a_late_record_of_its_day_is_added(slurm, march):
    march()
    lost = slurm.jobs.pop(20)
    slurm.jobs.append(Job(99, lost.start, lost.start + 5 * HOUR))

    assert (hours(march()), march()["totals"]["jobs"], march()["notes"]) == (31 + 5, 32, [])


@pytest.mark.parametrize(
    "change", [{"end": MARCH + 12 * HOUR}, {"tres": "cpu=1,node=1"}, {"end": MARCH + DAY // 2 + 1}]
)
def test_job_that_becomes_smaller_keeps_its_usage_until_the_correction_is_accepted(slurm, march, change):
    slurm.jobs[0].tres = "cpu=4,node=1"
    march()
    vars(slurm.jobs[0]).update(change)

    assert hours(march()) == 30 + 4
    assert "less usage than the store for 1. The stored usage is billed" in march()["notes"][0]
    assert march(accounts=["arts"])["notes"] == []
    corrected = 30 + slurm.jobs[0].cpus * slurm.jobs[0].seconds(0, slurm.now) / HOUR
    assert hours(march(accept_corrections=["1"])) == hours(march()) == pytest.approx(corrected)
    assert march()["notes"] == []


def test_job_that_has_become_smaller_can_still_be_moved_to_another_account(slurm, march):
    march()
    slurm.jobs[0].end -= 60
    slurm.jobs[0].account = "arts"

    assert hours(march(accounts=["arts"], reread=True)) == 1


def test_job_that_is_corrected_into_another_day_counts_once(slurm, march):
    march()
    slurm.jobs[0].start += 3 * DAY
    slurm.jobs[0].end += 3 * DAY

    assert (hours(march()), march()["days"][0]["day"], march()["notes"]) == (31, "2025-03-02", [])


def test_older_database_in_which_a_job_has_not_ended_takes_nothing_away(slurm, march):
    before = march()["totals"]
    del slurm.jobs[10:]
    slurm.jobs[9].end, slurm.jobs[9].lost = None, True
    assert march()["totals"] == before

    # `sacctmgr show runawayjobs` ends the job at its start.
    slurm.jobs[9].end = slurm.jobs[9].start
    assert march()["totals"] == march(reread=True)["totals"] == before


def test_share_of_a_gpu_keeps_its_size_when_the_nodes_change(slurm, march):
    slurm.settings["AccountingStorageTRES"] = "gres/gpu,gres/shard"
    slurm.gres = {"n1": "gpu:a100:1,shard:4"}
    slurm.jobs[0].tres = "cpu=1,gres/shard=1"
    assert march()["totals"]["gpu_hours"] == 0.25

    for slurm.gres["n1"] in ("gpu:a100:1,shard:2", "gpu:a100:1,shard:8", "gpu:a100:1"):
        assert (march(reread=True)["totals"]["gpu_hours"], march()["notes"]) == (0.25, [])


def test_late_record_near_midnight_is_found_in_a_zone_with_half_hours(slurm, march):
    march(timezone="Asia/Kolkata")
    # The month ends at 18:30 UTC.
    slurm.jobs.append(Job(99, utc("2025-03-31T18:05:00"), utc("2025-03-31T18:20:00")))

    assert hours(march(timezone="Asia/Kolkata")) == 31.25


@pytest.mark.parametrize(
    ("store", "words"), [({}, "10 days from 2025-03-01 to 2025-03-10"), ({"store": None}, "2025-03-11")]
)
def test_days_that_were_purged_before_they_were_read_are_marked(slurm, march, store, words):
    slurm.dbd_settings["PurgeJobAfter"] = "30 days"

    assert words in march(**store)["notes"][0]


def test_full_disk_loses_nothing(march, tmp_path, monkeypatch):
    syncs = iter(range(10))

    def filling_up(_):
        if next(syncs, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling_up)
        result = march()

    assert hours(result) == 31
    assert "No space left on device" in result["notes"][0]
    assert len(list((tmp_path / "store").glob("*day-*"))) == 9
    assert (hours(march()), march()["notes"]) == (31, [])


@pytest.mark.parametrize("writes", [0, 1, 17, 32])
def test_killed_run_is_continued(slurm, march, tmp_path, writes):
    if (child := os.fork()) == 0:
        count, replace = iter(range(writes)), os.replace
        os.replace = lambda *paths: os._exit(9) if next(count, None) is None else replace(*paths)
        try:
            march()
        finally:
            os._exit(0)

    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert (hours(march()), len(slurm.windows)) == (31, 31 - max(0, writes - 1))
    assert list((tmp_path / "store").glob(".*")) == []


def test_two_runs_at_once_read_each_day_once(slurm, tmp_path):
    results = []

    def run():
        # No time zone is given, because the zone is shared by the entire process.
        results.append(slurm.usage(since="2025-03", timezone=None, store=tmp_path))

    threads = [threading.Thread(target=run) for _ in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))

    assert results[0] == results[1]
    assert len(slurm.windows) == 31


def test_check_mode_writes_nothing(march, tmp_path):
    assert (hours(march(check_mode=True)), list(tmp_path.iterdir())) == (31, [])


@pytest.mark.parametrize(("folder", "files"), [(None, 0o600), (0o750, 0o640)])
def test_the_folder_decides_who_may_read(march, tmp_path, folder, files):
    if folder:
        (tmp_path / "store").mkdir()
        (tmp_path / "store").chmod(folder)
    march()

    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "store").glob("*.jsonl")} == {files}
    # Whoever can open the lock can hold it.
    assert (tmp_path / "store/lock").stat().st_mode & 0o777 == 0o600


def test_user_who_cannot_see_every_job_stores_nothing(slurm, march, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1)
    slurm.dbd_settings["PrivateData"] = "jobs"

    assert "store is not used" in march()["notes"][-1]
    assert [path.name for path in (tmp_path / "store").iterdir()] == ["lock"]


def test_store_keeps_its_zone_and_its_cluster(slurm, march):
    march(timezone="Europe/Berlin")

    assert march(timezone=None)["period"]["since"] == "2025-03-01T00:00:00+01:00"
    assert march(timezone="Europe/Paris")["notes"] == []
    assert "time zone Europe/Berlin, not UTC" in march()["notes"][0]
    slurm.settings["ClusterName"] = "other"
    with pytest.raises(InputError, match="belongs to the cluster lab, but this is other"):
        march(timezone=None)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace("3600", "7200"), "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "Upgrade"),
    ],
)
def test_damaged_or_newer_file_is_named(march, tmp_path, damage, message):
    march()
    path = tmp_path / "store/day-2025-03-09.jsonl"
    path.write_text(damage(path.read_text()))

    with pytest.raises(InputError, match=f"day-2025-03-09.jsonl .*{message}"):
        march(since="2025-03-02", reread=True)


def test_copy_with_an_older_sum_than_its_days_is_right(slurm, march, tmp_path):
    march()
    shutil.copy(tmp_path / "store/sum-day-2025-03.jsonl", tmp_path)
    slurm.jobs.append(Job(99, MARCH, MARCH + HOUR))
    march()
    shutil.copy(tmp_path / "sum-day-2025-03.jsonl", tmp_path / "store")

    assert hours(march()) == 32
