"""Random jobs around two price changes and the start of summer time, with their cost calculated hour by hour."""

import collections
import itertools
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

RATES = {
    "currency": "EUR",
    "cpu_hour": "0.0333",
    "gpu_types": {"a100": "1.7"},
    "changes": [
        {"from": "2025-03-30", "cpu_hour": "0.0417"},
        {"from": "2025-04-01", "gpu_types": {"a100": "2.05"}, "partitions": {"gpu": {"cpu_hour": "0.01"}}},
    ],
}
# The clocks of Berlin go forward on 30 March.
DAYS = [date(2025, 3, 28) + timedelta(days=number) for number in range(6)]


def midnight(day, zone):
    return int(datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(zone)).timestamp())


def random_runs(random, count, zone):
    """Yield keyword arguments for `Job`. Some runs begin or end at midnight, and a requeued job has two runs."""
    midnights = [midnight(day, zone) for day in DAYS]
    for number in range(1, count + 1):
        start = random.choice(midnights) + random.choice([0, random.randrange(-90000, 90000)])
        gpus = random.choice([0, 0, 1, 3])
        job = {"id": number, "partition": "gpu" if gpus else "all", "user": random.choice(["daemon", "bin"])}
        job["account"] = random.choice(["physics", "biology", "arts"])
        job["tres"] = f"cpu={random.randint(1, 3)},node=1"
        if gpus:
            job["tres"] += f",gres/gpu={gpus},gres/gpu:a100={gpus}"
        final_state = random.choice(["COMPLETED", "FAILED"])
        for state in ["REQUEUED", final_state] if number % 4 == 0 else [final_state]:
            later = [instant for instant in midnights if instant > start + 10][:1]
            end = random.choice([start + random.randint(10, 600), start + random.randint(600, 200000), *later])
            suspended = tuple(sorted(random.sample(range(start + 1, end), 2))) if number % 3 == 0 else ()
            yield {**job, "start": start, "end": end, "state": state, "suspended": suspended}
            start = end + random.randint(1, 9000)


def costs(jobs, zone):
    """Return each account's exact cost, from the first day of `DAYS` until the start of the last day."""
    total = collections.Counter()
    for hour in range(midnight(DAYS[0], zone), midnight(DAYS[-1], zone), 3600):
        day = datetime.fromtimestamp(hour, ZoneInfo(zone)).date()
        for job in jobs:
            tres = {name: int(count) for name, count in (item.split("=") for item in job.tres.split(","))}
            cpu, gpu = "0.0333" if day < date(2025, 3, 30) else "0.0417", "1.7"
            if day.month == 4:
                cpu, gpu = "0.01" if job.partition == "gpu" else cpu, "2.05"
            hourly = tres["cpu"] * Fraction(cpu) + tres.get("gres/gpu", 0) * Fraction(gpu)
            total[job.account] += hourly * job.seconds(hour, hour + 3600) / 3600
    return +total


def cents(amount):
    return str(Decimal(int(amount * 100 + Fraction(1, 2))).scaleb(-2))


def check_any_split(ask, store, jobs, zone, random):
    """`ask` takes slurm_usage_info's options. Returns the result for the whole period."""
    expected = costs(jobs, zone)

    def usage(since, until, **options):
        return ask(since=str(since), until=str(until), timezone=zone, rates=RATES, **options)

    whole = usage(DAYS[0], DAYS[-1])
    assert {row["account"]: row["charge"] for row in whole["accounts"]} == {
        name: cents(cost) for name, cost in expected.items()
    }
    for options in ({}, {"store": store}):
        cuts = [DAYS[0], *sorted(random.sample(DAYS[1:-1], random.randint(1, 4))), DAYS[-1]]
        summed = collections.Counter()
        for since, until in itertools.pairwise(cuts):
            summed.update({row["account"]: Fraction(row["cost"]) for row in usage(since, until, **options)["accounts"]})
        # Each part is rounded to six places.
        assert all(abs(summed[name] - expected[name]) <= Fraction(len(cuts), 2_000_000) for name in summed | expected)
    stored = usage(DAYS[0], DAYS[-1], store=store)
    # Without the store, suspended time is spread evenly over a job's days.
    by_day = dict.fromkeys(("days", "reconciliation"))
    assert {**stored, **by_day} == {**whole, **by_day}
    assert stored["reconciliation"]["unexplained_days"] == whole["reconciliation"]["unexplained_days"]
    assert [(row["day"], row["jobs"]) for row in stored["days"]] == [(row["day"], row["jobs"]) for row in whole["days"]]
    return whole
