"""usage-store-1 is a store of the first format with February 2025 closed, and a statement that was written from it."""

import csv
import io
import random
import shutil
from decimal import Decimal

import lxml.html
import pytest

from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import document, files, statements
from tests.support import billing
from tests.support.fake_accounting import HOUR, FakeAccounting, Job, utc
from tests.support.paths import FIXTURES

ODD = "=1+1<script>/../{{ 7 * 7 }}"
BUDGET = {"currency": "EUR", "amount": "900.00", "remaining": "12.3456", "problems": []}
OPTIONS = files.Options("out", ["html", "txt", "json", "csv", "prom"], "T", None, True, 0, False, 0)


def report(usage, budgets=()):
    cluster = {"name": "lab", "host": "head", "reachable": False, "errors": {}, "silent_hosts": {}, "slurm": None}
    clusters = [{**cluster, "usage": usage, "budgets": list(budgets), "attention": []}]
    return {"schema_version": document.SCHEMA_VERSION, "generated": "", "time": 0, "clusters": clusters, "moab": []}


def written(slurm, budgets=(), **options):
    return statements.render(report(slurm.usage(statements=True, **options), budgets))


def rows(text, *lines):
    return [row for row in csv.DictReader(io.StringIO(text)) if not lines or row["line"] in lines]


@pytest.mark.parametrize("seed", range(5))
def test_rounded_lines_add_up_to_the_total(seed):
    jobs = [Job(**{**run, "user": f"u{run['id'] % 9}"}) for run in billing.random_runs(random.Random(seed), 60, "UTC")]
    period = {"since": str(billing.DAYS[0]), "until": str(billing.DAYS[-1])}
    own = {account: Decimal(billing.cents(cost)) for account, cost in billing.costs(jobs, "UTC").items()}

    texts = written(FakeAccounting(utc("2025-04-10"), jobs), rates=billing.RATES, **period)

    for account, total in {**own, "science": own["physics"] + own["biology"], "root": sum(own.values())}.items():
        text = texts[f"statements/{account}.csv"]
        assert Decimal(rows(text, "total")[0]["charge"]) == total
        assert sum(Decimal(row["charge"]) for row in rows(text, "user")) == total
        assert sum(Decimal(row["amount"]) for row in rows(text, "price")) == total
        for row in rows(text, "price"):
            assert abs(Decimal(row["hours"]) * Decimal(row["price"]) - Decimal(row["amount"])) < Decimal("0.031")
        for table in lxml.html.fromstring(texts[f"statements/{account}.html"]).xpath("//table"):
            *lines, last = (Decimal(cell.replace(",", "")) for cell in table.xpath("tbody/tr/td[last()]/text()"))
            assert sum(lines) == last == total


def test_statement_holds_nothing_of_other_branches():
    start = utc("2025-03-02")
    theirs = {"account": "arts", "user": "zed", "partition": "studio"}
    jobs = [
        Job(1, start, start + HOUR),
        Job(2, start, start + HOUR, **theirs),
        Job(4711, start, None, lost=True, **theirs),
    ]
    budgets = [{**BUDGET, "account": name, "problems": ["arts was moved"]} for name in ("arts", "science", "physics")]
    rates = {"cpu_hour": 2, "partitions": {"studio": {"cpu_hour": 77}}}

    texts = written(FakeAccounting(utc("2025-04-10"), jobs), budgets, since="2025-03", rates=rates)

    for text in (texts["statements/physics.html"], texts["statements/physics.csv"]):
        assert not any(word in text for word in ("arts", "zed", "studio", "77.00", "4711", "runaway", "science"))
        assert all(word in text for word in ("alice", "2.00", "12.35", "May be wrong", "2025-02"))
    assert "1 runaway job" in texts["statements/arts.html"]
    assert "1 runaway job" in rows(texts["statements/arts.csv"], "total")[0]["note"]


def test_names_stay_text_and_a_refund_stays_a_number(tmp_path):
    slurm = FakeAccounting(utc("2025-04-10"), [job := Job(1, utc("2025-03-02"), utc("2025-03-03"), ODD, ODD, ODD)])
    slurm.tree[ODD] = "root"
    options = {"store": tmp_path, "rates": {"cpu_hour": 1}}
    slurm.close("2025-03", **options)
    job.end -= 2 * HOUR
    name = f"statements/{statements.file_name(ODD)}"

    march = written(slurm, since="2025-03", **options)
    april = files.render(report(slurm.usage(since="2025-04", statements=True, **options)), OPTIONS)

    page = lxml.html.fromstring(march[f"{name}.html"])
    assert (page.xpath("//script"), page.xpath("//h1/text()")) == ([], [f"Statement for {ODD}"])
    assert {rows(march[f"{name}.csv"], "user")[0][key] for key in ("statement", "account", "user")} == {f"'{ODD}"}
    assert [row["charge"] for row in rows(april[f"{name}.csv"], "adjustment", "total")] == ["-2.00"] * 2
    assert [row["charge"] for sheet in ("chargeback", "adjustments") for row in rows(april[f"{sheet}.csv"])] == [
        "-2.00"
    ] * 2
    assert all("Adjustments of closed months" in april[file] for file in ("report.html", "report.txt", f"{name}.html"))


def test_each_account_has_a_file_name_of_its_own():
    names = ["", "%", ".", "..", "../a", "a/b", "a%2Fb", "a b", "-rf", "é", "x" * 255, "x" * 254 + "y", "/" * 255]

    escaped = [statements.file_name(name) for name in names]

    assert len(set(escaped)) == len(names)
    assert not any("/" in name or name[0] in ".-" or len(name.encode()) > 200 for name in escaped)
    assert statements.file_name("bio-lab_2.x") == "bio-lab_2.x"


def test_store_of_the_first_format_gives_its_statement_byte_for_byte(tmp_path):
    fixture = FIXTURES / "formats/usage-store-1"
    shutil.unpack_archive(fixture / "store.tar.gz", tmp_path)
    slurm = FakeAccounting(utc("2031-01-01"))
    slurm.tree = {"root": ""}
    options = {"store": tmp_path, "rates": {"currency": "EUR", "cpu_hour": 100}}

    texts = written(slurm, since="2025-02", **options)

    for name in ("science.html", "science.csv"):
        assert texts[f"statements/{name}"].encode() == (fixture / name).read_bytes()
    # One job of 3 CPUs ran from 27 February to 2 March.
    assert slurm.usage(since="2025-03-01", until="2025-03-03", **options)["totals"]["charge"] == "7200.00"
