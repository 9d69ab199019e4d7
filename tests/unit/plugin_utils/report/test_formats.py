import csv
import io
import json

import lxml.html
import pytest

from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import charts, words
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report.summary import summary
from tests.support.captures import node_line
from tests.support.fake_accounting import HOUR, FakeAccounting, Job, utc
from tests.support.reporting import NOW, budget, facts, rendered, report

ODD = '=cmd|"</td><script>alert(1)</script>\\ \x1b[2J\u202e{{ 7 * 7 }}'
BY = ["account", "user"]


@pytest.fixture(scope="module")
def odd():
    jobs = [{"Name": f"{ODD}\nmore"}, {"JobArrayID": "8", "JobID": "8", "State": "PENDING", "Name": ODD, "Reason": ODD}]
    return report(facts(node_line("n1", "DOWN", tail=f" Reason={ODD} [root@{NOW}]"), jobs))


def test_users_text_stays_text_in_the_page(odd):
    page = lxml.html.fromstring(rendered(odd)["report.html"])
    data, _ = page.xpath("//script")
    shown = '=cmd|"</td><script>alert(1)</script>\\ \\x1b[2J\\u202e{{ 7 * 7 }}'
    assert page.xpath("//summary/text()") == [shown, f"{shown}\\nmore"]
    assert json.loads(data.text)["tables"]["c1-pending_jobs"]["columns"][-1]["texts"] == [f"Slurm says: {shown}"]


def test_users_text_cannot_drive_the_terminal(odd):
    text = rendered(odd)["report.txt"]
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[2J" in text


def test_users_text_is_not_a_formula_in_csv_and_is_unchanged_in_json(odd):
    written = rendered(odd)
    (job,) = csv.DictReader(io.StringIO(written["running_jobs.csv"]))
    (node,) = csv.DictReader(io.StringIO(written["problem_nodes.csv"]))
    assert (job["name"], node["reason"]) == (f"'{ODD}\nmore", f"'{ODD}")
    (pending,) = csv.DictReader(io.StringIO(written["pending_jobs.csv"]))
    assert (pending["name"], pending["reason"]) == (f"'{ODD}", f"'{ODD}")
    assert json.loads(written["report.json"])["clusters"][0]["slurm"]["running_jobs"][0]["name"] == f"{ODD}\nmore"


def test_users_text_is_escaped_in_labels(odd):
    assert 'reason="=cmd|\\"</td><script>alert(1)</script>\\\\ ' in rendered(odd)["report.prom"]


def test_the_summary_for_awx_holds_no_users_text(odd):
    counts = summary(odd)
    assert counts["clusters"][0]["problem_nodes"] == 1
    assert "7 * 7" not in json.dumps(counts)


@pytest.mark.parametrize("node_text", [None, "No nodes in the system"])
def test_a_cluster_with_hidden_or_no_nodes_is_reported(node_text):
    written = rendered(report(facts(node_text)))
    assert "Nothing needs attention" in written["report.html"]
    assert "0 running (0 pending)" in written["report.txt"]


def test_attention_has_the_worst_first():
    nodes = [node_line(f"n{at}", state) for at, state in enumerate(["IDLE+DRAIN", "DOWN", "IDLE+POWERED_DOWN", "IDLE"])]
    jobs = [{"TimeUsed": "3-00:00:01"}, {"TimeUsed": "3-00:00:00"}, {"State": "PENDING", "Reason": "InvalidQOS"}]
    budgets = [
        budget("gone", "0.00", "2025-06-15"),
        budget("soon", "9", "2025-06-20"),
        budget("far", "9", "2026-01-01"),
    ]
    built = report(facts("".join(nodes), jobs), budgets={"budgets": budgets})
    assert [(finding["severity"], finding["title"]) for finding in built["clusters"][0]["attention"]] == [
        ("critical", "1 node down"),
        ("critical", "1 budget used up"),
        ("warning", "1 node drained or draining"),
        ("warning", "1 pending job cannot start"),
        ("warning", "1 budget running out"),
        ("info", "1 job running for over 3 days"),
        ("info", "No backup is known"),
    ]


@pytest.mark.parametrize(
    ("until", "heights", "title"),
    [("2025-03-04", [1, 0, 0.5], "CPU-hours per day"), ("2025-08-01", [1, 0, 0, 0, 0], "CPU-hours per month")],
)
def test_days_without_usage_are_gaps_and_a_long_period_goes_by_month(until, heights, title):
    period = {"since": "2025-03-01T00:00:00+01:00", "until": f"{until}T00:00:00+01:00"}
    chart = charts.chart_over_time("CPU-hours", "h", "300", {"2025-03-01": 200.0, "2025-03-03": 100.0}, period)
    assert (chart.title, [bar.heights[0] for bar in chart.bars]) == (title, heights)


def test_a_month_is_named_by_its_last_day():
    bounds = {"since": "2025-03-01T00:00:00+01:00", "until": "2025-04-01T00:00:00+02:00", "timezone": "Europe/Berlin"}
    assert words.period(bounds) == "2025-03-01 to 2025-03-31, Europe/Berlin"


def test_only_exact_shares_are_shown_as_0_or_100_percent():
    assert [words.percent(share) for share in (0, 0.0001, 0.5, 0.9999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_budget_warning_is_shown_beside_the_budget():
    written = rendered(report(facts(), budgets={"budgets": [budget("physics", notes=["Its jobs could not be read."])]}))
    page = lxml.html.fromstring(written["report.html"])
    assert page.xpath("//tr[td='physics']/td[@data-label='Warning']/text()") == ["Its jobs could not be read."]
    assert written["budgets.csv"].endswith(",Its jobs could not be read.,,\r\n")


def test_performance_figures_reach_every_format():
    march, february = utc("2025-03-02"), utc("2025-02-02")
    jobs = [
        Job(1, march, march + 372 * HOUR, submit=march - 600, cpu_time="3-21:00:00"),
        Job(2, february, february + HOUR, submit=february - 1200, user="earlier"),
    ]
    written = rendered(
        report(facts(), usage=FakeAccounting(NOW, jobs).usage(since="2025-03", previous=True, group_by=BY))
    )

    assert "Median wait 10 min 20 min -10 min" in " ".join(written["report.txt"].split())
    assert {
        'hpcops_wait_median_seconds{cluster="lab",period="previous",partition="cpu",qos="normal"} 1200.0',
        'hpcops_utilization_seconds{cluster="lab",period="current",resource="cpu",state="allocated"} 1339200',
        'hpcops_user_efficiency_cpu_ratio{cluster="lab",period="current",account="physics",user="alice"} 0.25',
    } <= set(written["report.prom"].splitlines())
    assert 'cpu_ratio{cluster="lab",period="previous"' not in written["report.prom"]

    def cells(name, *columns):
        return [tuple(row[column] for column in columns) for row in csv.DictReader(io.StringIO(written[name]))]

    assert cells("efficiency_by_user.csv", "period", "user", "cpu_efficiency") == [
        ("current", "alice", "0.25"),
        ("previous", "earlier", ""),
    ]
    assert ("current", "cpu", "", "600.0") in cells("waits.csv", "period", "partition", "qos", "median_seconds")
    assert ("2025-03-02", "24.0", "2400.0") in cells("utilization.csv", "day", "allocated_hours", "total_hours")
