import csv
import io
import json
import re

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.paths import FIXTURES, public_sample

WORKLOAD = FIXTURES / "workload"
# Jobs 1 to 9 of the workload: the CPUs and GPUs that each was given, and the seconds that each had run.
CPUS, GPUS = [2, 2, 3, 2, 1, 2, 1, 1, 4], [4, 2, 3, 2, 0, 3, 1, 1, 0]
SECONDS = {
    "22.05": [2, 2, 2, 2, 0, 12, 12, 12, 12],
    "24.11": [2, 3, 3, 3, 0, 12, 12, 12, 12],
    "26.05": [2, 2, 2, 3, 1, 12, 12, 12, 12],
}

CLEAN = """\
JobID|Account|User|JobName|Start|End|ElapsedRaw|AllocTRES
12|physics|ann|train|2025-03-01T10:00:00|2025-03-01T12:00:00|7200|billing=4,cpu=4,gres/gpu=2,node=1
12.batch|physics||batch|2025-03-01T10:00:00|2025-03-01T12:00:00|7200|cpu=4,gres/gpu=2,node=1
12.0|physics||python|2025-03-01T10:00:00|2025-03-01T12:00:00|7200|cpu=4,gres/gpu=2,node=1
13|biology|bob|align|2025-03-02T10:00:00|2025-03-02T11:00:00|3600|billing=1,cpu=1,node=1
"""
ROWS = [line.split("|") for line in CLEAN.splitlines()]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def columns(*order):
    return "".join("|".join(row[index] for index in order) + "\n" for row in ROWS)


def seconds_of(result):
    return [round(result["totals"][key] * 3600) for key in ("cpu_hours", "gpu_hours")]


def weighted(seconds):
    return [sum(a * b for a, b in zip(counts, seconds, strict=False)) for counts in (CPUS, GPUS)]


@pytest.mark.parametrize("release", SECONDS)
@pytest.mark.parametrize("name", ["sacct.txt", "sacct.json"])
def test_workload_gives_its_known_answers(usage, release, name):
    result = usage(WORKLOAD / release / name)
    assert (result["totals"]["jobs"], seconds_of(result), result["notes"]) == (9, weighted(SECONDS[release]), [])

    jobs = usage(WORKLOAD / release / name, job_ids=["1", "2", "3", "4"])["jobs"]
    assert [
        (job["gpus_requested"], job["gpus_allocated"], {step["id"]: step["gpus_allocated"] for step in job["steps"]})
        for job in jobs
    ] == [
        (4, 4, {"batch": 2, "0": 4}),
        (2, 2, {"batch": 1, "0": 2}),
        (3, 3, {"batch": 2, "0": 3}),
        (4, 2, {"batch": 1, "0": 2}),
    ]


@pytest.mark.parametrize("release", SECONDS)
def test_export_without_elapsed_time_says_that_running_jobs_are_missing(usage, release):
    result = usage(WORKLOAD / release / "sacct-epoch.txt")
    assert seconds_of(result) == weighted(SECONDS[release][:5])
    assert "still running are counted with no time: 4. Add ElapsedRaw" in result["notes"][0]


@pytest.mark.parametrize(
    ("name", "jobs", "cpu_seconds", "gpu_seconds"),
    [
        ("sacct-21.08.json", 1, 4 * 86301, 86301),
        ("sacct-22.05-array.json", 1, 96 * 124403, 16 * 124403),
        ("rest-slurmdb-job-24.05.json", 1, 1, 0),
        # Expected: the capture's CPUTimeRAW column. One job appears three times, and one step has no job.
        ("sacct-all-multiline.txt", 2, 975618048 + 178905088, 1024 * 79396 + 256 * 87356),
    ],
)
def test_public_captures(usage, name, jobs, cpu_seconds, gpu_seconds):
    result = usage(public_sample(f"slurm/{name}"))
    assert (result["totals"]["jobs"], seconds_of(result)) == (jobs, [cpu_seconds, gpu_seconds])


@pytest.mark.parametrize("name", ["sacct-23.02.json", "sacct-23.11.json"])
def test_public_capture_of_a_job_that_has_run_for_years_is_a_runaway(usage, name):
    result = usage(public_sample(f"slurm/{name}"))
    assert (result["totals"]["jobs"], result["runaway_jobs"]["count"]) == (0, 1)


SAME = {
    "clean": CLEAN,
    "sacct -p": CLEAN.replace("\n", "|\n"),
    "other order": columns(7, 6, 3, 5, 4, 2, 1, 0),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Windows-1252 in a job's name": CLEAN.replace("train", "données").encode("cp1252"),
    "title and empty rows": "Usage by Account, March\n\n" + CLEAN.replace("\n13", "\n|||||||\n\n13") + "\n",
    "lower case": CLEAN.lower(),
    "upper case": CLEAN.upper(),
    "CSV": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "all quoted": as_csv(delimiter="|", quoting=csv.QUOTE_ALL),
    "one cell for each line": as_csv([[line] for line in CLEAN.splitlines()]),
    "split at the commas": "".join(line + "," * (3 - line.count(",")) + "\n" for line in CLEAN.splitlines()),
    "step 12.0 saved as 12": as_csv().replace("12.0,", "12,"),
    "step 12.0 saved as 12, with no User": columns(0, 1, 4, 6, 7).replace("12.0|", "12|"),
    "step 12.0 saved as 12,0": as_csv(delimiter=";").replace("12.0;", "12,0;"),
    "job 13 saved as 13.0": CLEAN.replace("13|", "13.0|"),
    "thousands": as_csv(delimiter=";").replace("7200", "7.200").replace("3600", "3 600"),
    "German dates without seconds": re.sub(r"2025-03-(..)T(..:..):..", r"\1.03.2025 \2", CLEAN),
    "month's name after the day": re.sub(r"2025-03-(..)T", r"\1-Mar-2025 ", CLEAN),
    "month's name first": re.sub(r"2025-03-0(.)T", r"March \1, 2025 ", CLEAN),
    "delimiter in a name": CLEAN.replace("train", "a|b|c"),
    "line break in a name": CLEAN.replace("train", "a\n\nb"),
    "both in a name": CLEAN.replace("train", "a|b\nc"),
    "line break in a last name": columns(0, 1, 2, 4, 5, 6, 7, 3).replace("train", "a\nb"),
    "quotation mark in a name": CLEAN.replace("train", '"train'),
    "two exports joined": CLEAN + "\ufeff" + CLEAN,
    "joined while a job ran": CLEAN.replace("2025-03-01T12:00:00|7200", "Unknown|600") + CLEAN,
}


@pytest.mark.parametrize("export", SAME.values(), ids=SAME)
def test_export_as_people_save_it(usage, export):
    result = usage(export)
    assert [(row["account"], row["jobs"], row["cpu_hours"], row["gpu_hours"]) for row in result["accounts"]] == [
        ("physics", 1, 8, 4),
        ("biology", 1, 1, 0),
    ]
    assert [(row["day"], row["cpu_hours"]) for row in result["days"]] == [("2025-03-01", 8), ("2025-03-02", 1)]


@pytest.mark.parametrize("date", ["25/03/2025", "3/25/2025", "25-03-2025"])
def test_numbered_date_is_read_where_only_one_order_fits(usage, date):
    days = usage(f"JobID|Start|ElapsedRaw|AllocTRES\n1|{date} 10:00:00|60|cpu=1\n")["days"]
    assert [row["day"] for row in days] == ["2025-03-25"]


JSON = (WORKLOAD / "24.11/sacct.json").read_text()
REFUSED = {
    "has no header line": CLEAN.partition("\n")[2],
    "fixed-width columns": CLEAN.replace("|", "   "),
    "lacks the column AllocTRES": columns(0, 1, 6),
    "lacks the column JobID": columns(1, 6, 7),
    "lacks the column ElapsedRaw": columns(0, 4, 7),
    "may be UTF-16": CLEAN.encode("utf-16"),
    "Line 2 .* not in UTF-8": CLEAN.replace("physics", "médecine").encode("cp1252"),
    'Line 2 .* Start is "3/1/2025 10:00"': CLEAN.replace("2025-03-01T10:00:00", "3/1/2025 10:00"),
    'Line 2 .* Start is "2025-03-01",': CLEAN.replace("T10:00:00", ""),
    'Line 5 .* ElapsedRaw is "3.6E\\+03"': CLEAN.replace("3600", "3.6E+03"),
    'Line 2 .* ElapsedRaw is "120.000"': CLEAN.replace("7200", "120.000"),
    'Line 5 .* "Total" is not a job id': CLEAN.replace("13|", "Total|"),
    "Line 5 .* cut short": CLEAN[:-40],
    "Line 5 .* is not a list of resources": CLEAN[:-3],
    "Line 2 .* a value holds the delimiter": CLEAN.replace("|", ","),
    "Line 2 .* cannot be told apart": "JobID|JobName|Account|Comment|Elapsed|AllocTRES\n1|a|b|c|d|00:01:00|cpu=1\n",
    "not one complete JSON document": JSON[: len(JSON) // 2],
    "Extra data": JSON + JSON,
    "not of squeue": (WORKLOAD / "24.11/squeue.json").read_text(),
    "sacct reported an error": json.dumps({"jobs": [], "errors": [{"description": "Connection refused"}]}),
}


@pytest.mark.parametrize(("message", "export"), REFUSED.items(), ids=range(len(REFUSED)))
def test_export_that_cannot_be_trusted_is_refused_with_the_cause(usage, message, export):
    with pytest.raises(InputError, match=message):
        usage(export)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_by": ["qos"]}, r"QOS \(for group_by\)"),
        ({"since": "2025-03"}, r"Start \(for since and until\)"),
        ({"rates": {"partitions": {"gpu": {"cpu_hour": 1}}}}, r"Partition \(for the partitions in rates\)"),
    ],
)
def test_column_that_an_option_needs_is_named(usage, options, message):
    with pytest.raises(InputError, match=message):
        usage(columns(0, 6, 7), **options)


def test_round_thousands_are_thousands_where_the_column_has_no_decimals(usage):
    assert seconds_of(usage("JobID|ElapsedRaw|AllocTRES\n1|5|cpu=1\n2|12,000|cpu=1\n")) == [12005, 0]


def test_json_is_read_in_pieces_whatever_its_lines(usage):
    document = json.loads(JSON)
    first = {**document["jobs"][0], "steps": [], "script": "x" * 30_000}
    document["jobs"] = [{**first, "job_id": number} for number in range(1, 251)]
    for indent in (None, 1):
        assert seconds_of(usage(json.dumps(document, indent=indent))) == [250 * 2 * 2, 250 * 4 * 2]


def test_file_past_the_limit_is_refused(usage, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(17 << 30)
    with pytest.raises(InputError, match="limit of 16 GiB"):
        usage(tmp_path / "huge")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("count", "sbatch --wrap cut -f1 in | sort | uniq"),
        ("count", "a|b|c|d"),
        ("a|b", "sbatch --wrap cut -f1 in|sort"),
        ("a|b|c", "sbatch run.sh"),
    ],
)
def test_delimiters_in_two_texts_are_told_apart_by_the_columns_between(usage, name, command):
    result = usage(
        "JobID|JobName|Account|Start|State|Submit|SubmitLine|ElapsedRaw|AllocTRES\n"
        f"11|{name}|proj|2025-03-01T10:00:00|COMPLETED|2025-03-01T09:00:00|{command}|3600|cpu=2,node=1\n"
    )
    assert [(row["account"], row["jobs"], row["cpu_hours"]) for row in result["accounts"]] == [("proj", 1, 2)]
