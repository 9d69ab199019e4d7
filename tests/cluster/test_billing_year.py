"""Twelve eventful months on real slurmdbd, whose statements must add up to the generator's own ledger."""

import collections
import csv
import dataclasses
import datetime
import os
import random
import time
from decimal import Decimal
from fractions import Fraction

import pytest

from tests.cluster.harness import eventful_jobs
from tests.cluster.harness.daemons import DATABASE, SlurmCluster
from tests.cluster.harness.eventful_jobs import EVENTS, PARTS, EventfulJobs
from tests.cluster.harness.sandbox import wait_until
from tests.support.billing import cents
from tests.support.fake_accounting import DAY, HOUR, utc
from tests.support.run import run_module
from tests.unit.plugin_utils.report.test_statements import report, statements

SEED = int(os.environ.get("HPCOPS_RANDOM_SEED", 1))
ACCOUNTS = ["physics", "biology", "arts"]
RATES = {
    "currency": "EUR",
    "cpu_hour": "0.0333",
    "gpu_types": {"a100": "1.7"},
    "qos": {"scavenger": {"factor": "0.25"}},
    "accounts": {"science": {"factor": "1.5"}},
    "changes": [
        {"from": "2025-03-15", "cpu_hour": "0.0417", "free_states": ["NODE_FAIL"]},
        {"from": "2025-10-01", "memory_gb_hour": "0.07", "gpu_types": {"a100": "2.05"}},
    ],
}
# What happens in which month.
PURGE, DUMP, RESTORE, MORE_SHARDS, MOVE_ACCOUNT = 4, 5, 7, 8, 9


@dataclasses.dataclass
class Entry:
    """A job in the generator's ledger."""

    name: str
    serial: int
    times: list
    account: str
    shards_per_gpu: int
    ids: list = dataclasses.field(default_factory=list)


def start_of(month):
    return utc(f"2025-{month:02}-01") if month <= 12 else utc("2026-01-01")


def hourly_cost(part, entry, hour, science):
    cpu, gpu, memory = Fraction("0.0333" if hour < utc("2025-03-15") else "0.0417"), Fraction("1.7"), 0
    if hour >= utc("2025-10-01"):
        gpu, memory = Fraction("2.05"), Fraction("0.07")
    if part.state == "NODE_FAIL" and hour >= utc("2025-03-15"):
        return 0
    cost = part.cpus * (cpu + memory * Fraction(100, 1024)) + gpu * (
        part.a100 + Fraction(part.shards, entry.shards_per_gpu)
    )
    return (
        cost * (Fraction(1, 4) if part.qos == "scavenger" else 1) * (Fraction(3, 2) if entry.account in science else 1)
    )


def ledger_total(entries):
    """Each account's cost is rounded once for each month."""
    costs = collections.Counter()
    for entry, part in ((one, part) for one in entries for part in PARTS[one.name]):
        start, end = entry.times[part.first], min(entry.times[part.last], start_of(13))
        for hour in range(start - start % HOUR, end, HOUR):
            month = datetime.datetime.fromtimestamp(hour, datetime.UTC).month
            science = ("physics", "biology") if month < MOVE_ACCOUNT else ("physics",)
            seconds = min(end, hour + HOUR) - max(start, hour)
            costs[entry.account, month] += hourly_cost(part, entry, hour, science) * Fraction(seconds, HOUR)
    totals = collections.Counter()
    for (account, _), cost in costs.items():
        totals[account] += Decimal(cents(cost))
    return dict(totals)


class Year:
    def __init__(self, cluster, store):
        self.cluster, self.dice, self.jobs = cluster, random.Random(SEED), EventfulJobs(cluster)
        self.options = {"store": store, "rates": RATES, "timezone": "UTC", "bin_dir": cluster.bin_dir}
        self.entries, self.late, self.accepted, self.shards_per_gpu = [], [], [], 2

    def add_jobs(self, month):
        """Some jobs run into the next month, and one record is held back."""
        for name in PARTS:
            # The size of a shard, and the database, change at the beginning of a month.
            stays_inside = name == "sharing" or month in (DUMP, RESTORE)
            latest = start_of(month + 1) + (-1 if stays_inside else 3 * DAY)
            first = self.dice.choice([self.dice.randrange(start_of(month), latest - 6 * DAY), latest - 6 * DAY])
            times = sorted(self.dice.sample(range(first, first + 6 * DAY), EVENTS))
            entry = Entry(name, len(self.entries) + 1, times, self.dice.choice(ACCOUNTS), self.shards_per_gpu)
            self.entries.append(entry)
        new = self.entries[-len(PARTS) :]
        held_back = self.dice.choice([entry for entry in new if entry.name != "sharing"]) if month < 12 else None
        for entry in [*self.late, *(entry for entry in new if entry is not held_back)]:
            entry.ids = self.jobs.copy(entry.name, entry.serial, entry.times, entry.account)
        self.late = [held_back] if held_back else []

    def correct(self, month):
        """Change one job of an earlier month that slurmdbd still has."""
        present = set(map(int, self.cluster.sql("SELECT id_job FROM lab_job_table").split()))
        simple = (one for one in self.entries if one.name in ("held", "preempting", "sharing") and present & {*one.ids})
        entry = self.dice.choice([one for one in simple if one.times[-1] < start_of(month)] or [None])
        # The restore undoes corrections. The store can tell that only where it takes usage away.
        kind = "longer" if DUMP < month <= RESTORE else ["moved", "shorter", "longer"][month % 3]
        if entry is None or (kind == "longer" and entry.times[-1] + HOUR > start_of(month)):
            return month
        where = f"WHERE id_job={entry.ids[0]}"
        if kind == "moved":
            entry.account = self.dice.choice([name for name in ACCOUNTS if name != entry.account])
            association = f"(SELECT id_assoc FROM lab_assoc_table WHERE acct='{entry.account}' AND user='root')"
            self.cluster.sql(f"UPDATE lab_job_table SET account='{entry.account}', id_assoc={association} {where}")
        else:
            entry.times[-1] += HOUR if kind == "longer" else -((entry.times[-1] - entry.times[-2]) // 2)
            self.cluster.sql(f"UPDATE lab_job_table SET time_end={entry.times[-1]} {where}")
            self.accepted = [str(entry.ids[0])] if kind == "shorter" else []
        return datetime.datetime.fromtimestamp(entry.times[0], datetime.UTC).month

    def roll_up(self, month):
        days = (time.strftime("%F", time.gmtime(start_of(one))) for one in (month, month + 1))
        self.cluster.run("sacctmgr", "-i", "rollup", *days, env={"TZ": "UTC"})

    def close(self, month):
        run_module("slurm_bill", period=f"2025-{month:02}", accept_corrections=self.accepted, **self.options)
        self.accepted = []

    def statements(self, month):
        usage = run_module("slurm_usage_info", since=f"2025-{month:02}", statement_jobs=True, **self.options)
        return statements.render(report(usage))

    def restart(self, daemon, meanwhile):
        self.cluster.stop_daemon(daemon)
        meanwhile()
        self.cluster.start_daemon(daemon)


@pytest.mark.ci_on_newest_only
def test_statements_add_up_to_the_ledger_and_no_closed_month_changes(release, tmp_path):
    with SlurmCluster(release) as cluster:
        eventful_jobs.configure(cluster, shards=8)
        cluster.start()
        for words in ("qos scavenger", "account science,arts", "account physics,biology parent=science"):
            cluster.run("sacctmgr", "-i", "add", *words.split())
        cluster.run("sacctmgr", "-i", "add", "user", "root", f"account={','.join(ACCOUNTS)}")
        wait_until(lambda: "scavenger" in cluster.run("scontrol", "show", "assoc_mgr", "flags=qos"), "the QOS")
        year, written, dump = Year(cluster, tmp_path), {}, ""
        cluster.sql(f"UPDATE lab_event_table SET time_start={start_of(1)} WHERE node_name='' AND time_end=0")
        # Without this row, slurmdbd's next start would sum every hour from then until today.
        cluster.sql(
            "DELETE FROM lab_last_ran_table; INSERT INTO lab_last_ran_table (hourly_rollup, daily_rollup, "
            "monthly_rollup) VALUES (UNIX_TIMESTAMP(), UNIX_TIMESTAMP(), UNIX_TIMESTAMP())"
        )

        for month in range(1, 13):
            if month == MORE_SHARDS:
                for node in cluster.nodes:
                    cluster.stop_daemon(node)
                year.restart("slurmctld", lambda: eventful_jobs.configure(cluster, shards=32))
                cluster.start_daemon("g01")
                wait_until(lambda: ":32" in cluster.run("sinfo", "-h", "-ng01", "-o", "%G"), cluster.logs)
                year.shards_per_gpu = 8
            if month == MOVE_ACCOUNT:
                cluster.run("sacctmgr", "-i", "modify", "account", "biology", "set", "parent=root")
            year.add_jobs(month)
            for changed in {year.correct(month), max(1, month - 1), month}:
                year.roll_up(changed)
            if month == RESTORE:
                # Slurm's sums do not show the correction of a held job, so only reading again saves it.
                run_module("slurm_usage_info", since=f"2025-{month:02}", reread=True, **year.options)
                year.restart("slurmdbd", lambda dump=dump: cluster.sql(dump))
            year.close(month)
            written[month] = year.statements(month)
            if month == PURGE:
                today = datetime.datetime.now(datetime.UTC)
                age = f"PurgeJobAfter={(today.year - 2025) * 12 + today.month - 3}month"
                cluster.run("sacctmgr", "-i", "archive", "dump", "Directory=/tmp", age)
                assert int(cluster.sql("SELECT MIN(time_end) FROM lab_job_table")) > start_of(2)
            if month == DUMP:
                dump = cluster.run("mariadb-dump", DATABASE)

        assert {month: year.statements(month) for month in written} == written

    billed, lines = collections.Counter(), collections.Counter()
    for files, account in ((files, account) for files in written.values() for account in ACCOUNTS):
        for row in csv.DictReader(files[f"statements/{account}.csv"].splitlines()):
            lines[row["line"]] += 1
            billed[account] += Decimal(row["charge"]) if row["line"] == "total" else 0
    assert dict(billed) == ledger_total(year.entries)
    assert lines["adjustment"] >= 11
