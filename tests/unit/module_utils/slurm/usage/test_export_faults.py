"""Exports that overlap, are truncated, lack values or have the delimiter in a free-text column."""

import json
import random

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.paths import FIXTURES

HEADER = "JobID|Account|Start|End|ElapsedRaw|AllocTRES\n"
MARCH = 1740787200
HOUR = 3600


def row(first, last, ran=None, job=7, account="a", tres="cpu=4,node=1"):
    """A run from one hour of March to another, as sacct -T prints it."""
    seconds = (last - first if ran is None else ran) * HOUR
    return f"{job}|{account}|{MARCH + first * HOUR}|{MARCH + last * HOUR}|{seconds}|{tres}\n"


def billed(result):
    return result["totals"]["jobs"], result["totals"]["cpu_hours"]


def test_two_days_in_two_exports_that_share_one_are_two_days(usage):
    result = usage(HEADER + row(0, 36) + HEADER + row(12, 48))
    assert billed(result) == (1, 192)
    assert [day["cpu_hours"] for day in result["days"]] == [96, 96]
    assert result["notes"] == ["Rows that overlap an earlier row of the same job were counted once: 1."]


@pytest.mark.parametrize("seed", range(20))
def test_any_periods_in_any_order_bill_each_hour_of_a_requeued_job_once(usage, seed):
    rng = random.Random(seed)
    periods = [sorted(rng.sample(range(100), 2)) for _ in range(rng.randint(2, 6))]
    rows = [(max(since, a), min(until, b)) for since, until in periods for a, b in ((3, 40), (41, 97))]
    rows = [(first, last) for first, last in rows if first < last]
    hours = {hour for first, last in rows for hour in range(first, last)}
    days = usage(HEADER + "".join(row(*each) for each in rows))["days"]
    expected = [4 * sum(hour // 24 == day for hour in hours) for day in range(5)]
    assert [day["cpu_hours"] for day in days] == list(filter(None, expected))


@pytest.mark.parametrize(
    ("rows", "hours", "note"),
    [
        ([row(10, 20, 6), row(0, 30, 26)], 104, "counted once"),
        ([row(0, 20, 16), row(10, 30)], 104, "counted once"),
        ([row(0, 20, 10), row(10, 30, 10)], 60, "have an estimated time: 1"),
        ([row(0, 20), row(10, 30, account="b")], 160, "another job that ran at the same time"),
    ],
)
def test_overlap_of_suspended_or_different_jobs(usage, rows, hours, note):
    result = usage(HEADER + "".join(rows))
    assert result["totals"]["cpu_hours"] == hours
    assert note in result["notes"][-1]


def test_repeat_without_times_is_named(usage):
    result = usage("JobID|ElapsedRaw|AllocTRES\n" + "7|3600|cpu=1\n" * 2)
    assert billed(result) == (2, 2)
    assert "Without Start, a requeued job looks the same" in result["notes"][0]


CELLS = {
    "JobID": ("7", "8"),
    "Account": ("physics", "physics2"),
    "Start": ("2025-03-01T00:00:00",) * 2,
    "End": ("2025-03-02T00:00:00",) * 2,
    "ElapsedRaw": ("86400",) * 2,
    "AllocTRES": ("billing=4,cpu=4,node=1", "billing=24,cpu=24,gres/gpu=12,node=12"),
}


def ending_in(last):
    order = [*(name for name in CELLS if name != last), last]
    return "".join("|".join(cells) + "\n" for cells in zip(*((name, *CELLS[name]) for name in order), strict=True))


@pytest.mark.parametrize("last", CELLS)
def test_every_cut_inside_the_last_line_is_reported(usage, last):
    export = ending_in(last)
    assert usage(export)["notes"] == []
    for length in range(export.rindex("\n", 0, -1) + 2, len(export) - 1):
        try:
            message = " ".join(usage(export[:length])["notes"])
        except InputError as error:
            message = str(error)
        assert "cut short" in message, export[:length]


@pytest.mark.parametrize(
    "export", [HEADER + row(0, 2), ending_in("ElapsedRaw"), ending_in("End"), (HEADER + row(0, 2)).replace("\n", "|\n")]
)
def test_complete_last_value_needs_no_line_break(usage, export):
    assert usage(export.rstrip("\n")) == usage(export)


@pytest.mark.parametrize(("last", "lost"), [("AllocTRES", 21), ("AllocTRES", 8), ("ElapsedRaw", 2)])
def test_cut_is_found_after_an_editor_has_ended_the_line(usage, last, lost):
    assert "cut short" in usage(ending_in(last)[: -1 - lost] + "\n")["notes"][0]


def emptied_json():
    document = json.loads((FIXTURES / "workload/24.11/sacct.json").read_text())
    for job in document["jobs"]:
        job["tres"]["allocated"] = []
    return json.dumps(document)


@pytest.mark.parametrize(
    ("export", "message"),
    [
        (HEADER + row(0, 2, tres="") + row(0, 3, job=8, tres=""), "AllocTRES is empty for every job"),
        ("JobID|Start|End|AllocTRES\n7|2025-03-01T00:00:00|2025-03-01T01:00:00|\n", "AllocTRES is empty for every"),
        (emptied_json(), "AllocTRES is empty for every job"),
        (HEADER + row(0, 2, job="7.batch"), "only steps"),
        ("JobID|User|ElapsedRaw|AllocTRES\n7||60|cpu=1\n", "only steps"),
    ],
    ids=range(5),
)
def test_export_that_would_bill_nothing_is_refused(usage, export, message):
    with pytest.raises(InputError, match=message):
        usage(export)


@pytest.mark.parametrize(
    ("export", "note"),
    [
        (
            HEADER + row(0, 2) + row(0, 3, job=8, tres=""),
            "AllocTRES are missing from every figure: 1, the first being 8",
        ),
        ("JobID|Account|ElapsedRaw|AllocTRES\n7|a||cpu=1\n", "an empty elapsed time"),
        (HEADER + row(0, 2, account=""), "Account is empty, though it is needed for group_by: 1"),
    ],
)
def test_empty_cell_that_a_figure_needs_is_named(usage, export, note):
    assert note in usage(export, group_by=["account"])["notes"][0]


def test_jobs_that_never_started_are_not_an_error(usage):
    result = usage(HEADER + "7|a|Unknown|Unknown|0|\n" + row(5, 5, job=8, tres=""))
    assert (billed(result), result["notes"]) == ((0, 0), [])


def test_command_with_two_pipes(usage):
    export = (FIXTURES / "exports/pipes-in-submit-line.txt").read_text()
    assert billed(usage(export)) == billed(usage(export.replace("\n", "  \n"))) == (1, 2)


TEXTS = ("JobName", "SubmitLine", "Comment", "WorkDir")
BLOCKS = [{"Account": "proj", "State": "COMPLETED"}, {"User": "ann", "ElapsedRaw": "3600"}, {"AllocTRES": "cpu=2"}]
WORDS = ["|", "|", "||", " | ", "sort", "cut -f1", "2>&1", "x=y", "\n"]


@pytest.mark.parametrize("seed", range(60))
def test_any_number_of_pipes_in_four_texts(usage, seed):
    rng = random.Random(seed)
    words = WORDS if seed % 2 else WORDS[:-1]
    parts = [*BLOCKS, *({name: None} for name in TEXTS)]
    rng.shuffle(parts)
    cells = {name: value for part in parts for name, value in part.items()}
    lines = ["|".join(["JobID", *cells])]
    for job in ("11", "12"):
        texts = (value or "".join(rng.choices(words, k=rng.choice([1, 5, 200]))) for value in cells.values())
        lines.append("|".join([job, *texts]))
    result = usage("\n".join(lines) + "\n", group_by=["account", "user"])
    assert [(row["account"], row["user"], row["cpu_hours"]) for row in result["groups"]] == [("proj", "ann", 4)]


def test_ambiguous_unbilled_column_or_step_does_not_stop_the_bill(usage):
    result = usage("JobID|Account|JobName|QOS|Comment|ElapsedRaw|AllocTRES\n1|p|a|b|c|d|3600|cpu=1\n", group_by=["qos"])
    assert [(row["qos"], row["cpu_hours"]) for row in result["groups"]] == [(None, 1)]
    assert "ambiguous and is ignored: 1" in result["notes"][0]
    rows = "1|a|p|false || true|3600|cpu=1\n1.0|a|b|p|c|3600|cpu=1\n"
    result = usage(f"JobID|JobName|Account|SubmitLine|ElapsedRaw|AllocTRES\n{rows}")
    assert ([(row["account"], row["cpu_hours"]) for row in result["accounts"]], result["notes"]) == ([("p", 1)], [])


def test_cells_that_a_spreadsheet_split_at_a_pipe(usage):
    result = usage("JobID;ElapsedRaw;AllocTRES;JobName;Account;\n1;3600;cpu=1;a;b;proj\n2;3600;cpu=1;c;proj;\n")
    assert [(row["account"], row["cpu_hours"]) for row in result["accounts"]] == [("proj", 2)]
