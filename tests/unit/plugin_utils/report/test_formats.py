import csv
import io
import json

import lxml.html
import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm import facts, jobs, nodes
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Settings
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import charts, document, files, words
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report.summary import summary
from tests.support.captures import job_line, node_line

NOW = 1_750_000_000
OPTIONS = files.Options("out", ["html", "txt", "json", "csv", "prom"], "T", None, True, 0, False, 0)
ODD = '=cmd|"</td><script>alert(1)</script>\\ \x1b[2J\u202e{{ 7 * 7 }}'


def report(node_text=None, job_fields=(), budgets=()):
    queue = jobs.parse_jobs("".join(job_line("@m@", **fields) for fields in job_fields), "@m@")
    settings = Settings("SLURM_VERSION = 24.11.5\nClusterName = lab")
    slurm = facts.summarise(
        facts.ClusterState(settings, NOW, node_text and nodes.parse_nodes(node_text), [], queue, {}, []), 3, 200
    )
    variables = {"__report_facts": {"ansible_facts": {"slurm": slurm}}, "__report_budgets": {"budgets": list(budgets)}}
    return document.build(["head"], {"head": variables}, NOW)


def rendered(built):
    return files.render(built, OPTIONS)


@pytest.fixture(scope="module")
def odd():
    return report(node_line("n1", "DOWN", tail=f" Reason={ODD} [root@{NOW}]"), [{"Name": f"{ODD}\nmore"}])


def test_users_text_stays_text_in_the_page(odd):
    page = lxml.html.fromstring(rendered(odd)["report.html"])
    assert len(page.xpath("//script")) == 1
    assert page.xpath("//summary/text()") == [
        '=cmd|"</td><script>alert(1)</script>\\ \\x1b[2J\\u202e{{ 7 * 7 }}\\nmore'
    ]


def test_users_text_cannot_drive_the_terminal(odd):
    text = rendered(odd)["report.txt"]
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[2J" in text


def test_users_text_is_no_formula_in_csv_and_is_whole_in_json(odd):
    written = rendered(odd)
    (job,) = csv.DictReader(io.StringIO(written["running_jobs.csv"]))
    (node,) = csv.DictReader(io.StringIO(written["problem_nodes.csv"]))
    assert (job["name"], node["reason"]) == (f"'{ODD}\nmore", f"'{ODD}")
    assert json.loads(written["report.json"])["clusters"][0]["slurm"]["running_jobs"][0]["name"] == f"{ODD}\nmore"


def test_users_text_is_escaped_in_labels(odd):
    assert 'reason="=cmd|\\"</td><script>alert(1)</script>\\\\ ' in rendered(odd)["report.prom"]


def test_the_summary_for_awx_holds_no_users_text(odd):
    counts = summary(odd)
    assert counts["clusters"][0]["problem_nodes"] == 1
    assert "7 * 7" not in json.dumps(counts)


@pytest.mark.parametrize("node_text", [None, "No nodes in the system"])
def test_a_cluster_with_hidden_or_no_nodes_is_reported(node_text):
    written = rendered(report(node_text))
    assert "Nothing needs attention" in written["report.html"]
    assert "0 running (0 pending)" in written["report.txt"]


def test_attention_has_the_worst_first():
    def budget(account, remaining, runs_out):
        return {"account": account, "remaining": remaining, "runs_out": runs_out, "currency": "EUR", "enforced": True}

    built = report(
        node_line("n1", "IDLE+DRAIN") + node_line("n2", "DOWN") + node_line("n3", "IDLE+POWERED_DOWN"),
        [{"TimeUsed": "3-00:00:01"}, {"TimeUsed": "3-00:00:00"}, {"State": "PENDING", "Reason": "InvalidQOS"}],
        [
            budget("gone", "0.00", "2025-06-15"),
            budget("soon", "9.00", "2025-06-20"),
            budget("far", "9.00", "2026-01-01"),
        ],
    )
    assert [(finding["severity"], finding["title"]) for finding in built["clusters"][0]["attention"]] == [
        ("critical", "1 node down"),
        ("critical", "1 budget used up"),
        ("warning", "1 node drained or draining"),
        ("warning", "1 pending job cannot start"),
        ("warning", "1 budget running out"),
        ("info", "1 job running for over 3 days"),
    ]


@pytest.mark.parametrize(
    ("until", "heights", "title"),
    [("2025-03-04", [1, 0, 0.5], "CPU-hours per day"), ("2025-08-01", [1, 0, 0, 0, 0], "CPU-hours per month")],
)
def test_days_without_usage_are_gaps_and_a_long_period_goes_by_month(until, heights, title):
    period = {"since": "2025-03-01T00:00:00+01:00", "until": f"{until}T00:00:00+01:00"}
    chart = charts.chart_over_time("CPU-hours", "h", "300", {"2025-03-01": 200.0, "2025-03-03": 100.0}, period)
    assert (chart.title, [bar.height for bar in chart.bars]) == (title, heights)


def test_a_month_is_named_by_its_last_day():
    bounds = {"since": "2025-03-01T00:00:00+01:00", "until": "2025-04-01T00:00:00+02:00", "timezone": "Europe/Berlin"}
    assert words.period(bounds) == "2025-03-01 to 2025-03-31, Europe/Berlin"


def test_only_none_and_all_are_rounded_to_the_ends():
    assert [words.percent(share) for share in (0, 0.0001, 0.5, 0.9999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_only_old_snapshots_are_removed(tmp_path):
    names = ["report-20250101T000000Z.json", "report-20250701T000000Z.json", "report-1.json", "notes.txt"]
    files.write(tmp_path, {f"snapshots/{name}": "{}" for name in names})
    files.prune_snapshots(tmp_path, before=NOW)
    assert sorted(path.name for path in (tmp_path / "snapshots").iterdir()) == sorted(names[1:])


def test_doubt_about_a_budget_stands_beside_it():
    budget = {
        **dict.fromkeys(("amount", "spendable", "spent", "remaining", "daily_spend"), "5.00"),
        "account": "physics",
        "currency": "USD",
        "runs_out": None,
        "resets": None,
        "enforced": True,
        "problems": [],
        "notes": ["Its jobs could not be read."],
    }
    page = rendered(report(budgets=[budget]))["report.html"]
    assert "physics (may have spent more)" in page
    assert "Its jobs could not be read." in page
