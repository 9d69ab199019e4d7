"""Each usage-store-N is a store of that format with February 2025 closed, and a statement that was written from it."""

import csv
import io
import itertools
import random
import shutil
from decimal import Decimal

import lxml.html
import pytest

from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import branch, document, files, statements
from tests.support import billing
from tests.support.fake_accounting import HOUR, FakeAccounting, Job, utc
from tests.support.paths import FIXTURES

ODD = "=1+1<script>/../{{ 7 * 7 }}"
BUDGET = {"currency": "EUR", "amount": "900.00", "remaining": "12.3456", "problems": []}
OPTIONS = files.Options("out", ["html", "txt", "json", "csv", "prom"], "T", None, True, 0, False, 0)


def report(usage, budgets=()):
    cluster = {"name": "lab", "host": "head", "reachable": False, "errors": {}, "silent_hosts": {}, "slurm": None}
    clusters = [{**cluster, "usage": usage, "budgets": list(budgets), "budget_notes": [], "attention": []}]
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
    april = files.render(
        report(slurm.usage(since="2025-04", statements=True, accept_corrections=["1"], **options)), OPTIONS
    )

    page = lxml.html.fromstring(march[f"{name}.html"])
    assert (page.xpath("//script"), page.xpath("//h1/text()")) == ([], [f"Statement for {ODD}"])
    assert {rows(march[f"{name}.csv"], "user")[0][key] for key in ("statement", "account", "user")} == {f"'{ODD}"}
    assert [row["charge"] for row in rows(april[f"{name}.csv"], "adjustment", "total")] == ["-2.00"] * 2
    assert [row["charge"] for sheet in ("chargeback", "adjustments") for row in rows(april[f"{sheet}.csv"])] == [
        "-2.00"
    ] * 2
    assert all("Adjustments" in april[file] for file in ("report.html", "report.txt", f"{name}.html"))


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


def test_store_of_the_second_format_gives_its_statement_and_its_jobs(tmp_path):
    fixture = FIXTURES / "formats/usage-store-2"
    shutil.unpack_archive(fixture / "store.tar.gz", tmp_path)
    slurm = FakeAccounting(utc("2031-01-01"))
    options = {"store": tmp_path, "rates": {"currency": "EUR", "billing_hour": 1, "qos": {"scavenger": {"factor": 3}}}}

    texts = written(slurm, since="2025-02", statement_jobs=True, **options)

    assert texts["statements/science.csv"].encode() == (fixture / "science.csv").read_bytes()
    assert [(row["job"], float(row["cost"])) for row in rows(texts["statements/science-jobs.csv"])] == [
        ("2", 0),
        ("1", 168),
    ]
    # Two jobs of 7 billing units ran on 1 March, one of them as a scavenger.
    assert slurm.usage(since="2025-03-01", until="2025-03-03", **options)["totals"]["charge"] == "672.00"


def test_ledger_names_departments_and_marks_a_charge_that_is_low():
    start, gpu = utc("2025-03-02"), "cpu=1,gres/gpu=1,gres/gpu:a100=1"
    accounts = {"physics": gpu, "science": "cpu=2", "faculty": "cpu=4", "arts": "cpu=8"}
    jobs = [Job(number, start, start + HOUR, name, tres=accounts[name]) for number, name in enumerate(accounts, 1)]
    slurm = FakeAccounting(utc("2025-04-10"), jobs)
    slurm.tree |= {"faculty": "root", "science": "faculty"}

    texts = files.render(
        report(
            slurm.usage(
                since="2025-03", rates={"cpu_hour": 1}, group_by=["account", "user"], cost_centres={"faculty": "F1"}
            )
        ),
        OPTIONS,
    )

    ledger = {row["account"]: row for row in rows(texts["chargeback.csv"])}
    assert [ledger["physics"][key] for key in ("department", "department_path", "cost_centre", "notes")] == [
        *("science", "faculty/science", "F1", "The charge leaves out 1.0 GPU-hours that have no price.")
    ]
    assert [ledger["arts"][key] for key in ("department", "cost_centre", "notes")] == ["", "", ""]
    assert [
        (row["account"], row["level"], row["charge"], row["own_charge"]) for row in rows(texts["departments.csv"])
    ] == [*(("faculty", "1", "7.00", "4.00"), ("science", "2", "3.00", "3.00"), ("", "1", "8.00", "8.00"))]
    assert "Hours not priced" in texts["report.txt"]


def test_closed_statement_shows_credits_the_closer_and_a_damaged_budget(tmp_path):
    slurm = FakeAccounting(utc("2025-04-10"), [Job(1, utc("2025-03-02"), utc("2025-03-03"), state="NODE_FAIL")])
    credit = {"account": "physics", "month": "2025-03", "amount": -4, "reason": ODD}
    damaged = [{"account": "physics", "problems": ["The note is damaged."]}]
    slurm.close("2025-03", tmp_path, {"cpu_hour": 1}, budgets=damaged, adjustments=[credit], closed_by=ODD)

    texts = written(slurm, since="2025-03", store=tmp_path, statement_jobs=True)

    page = lxml.html.fromstring(texts["statements/physics.html"])
    assert page.xpath("//script") == []
    for words in (
        f"Credit: {ODD}",
        f"Closed by {ODD} at 2025-04-10",
        "Budget left at the closingnot known",
        "Lost to node",
    ):
        assert words in page.text_content()
    lines = {row["line"]: row for row in rows(texts["statements/physics.csv"])}
    assert (lines["adjustment"]["note"], lines["total"]["charge"], lines["budget_left"]["amount"]) == (
        f"'{ODD}",
        "20.00",
        "",
    )
    assert [(row["job"], row["state"], row["cost"]) for row in rows(texts["statements/science-jobs.csv"])] == [
        ("1", "NODE_FAIL", "24.00")
    ]


@pytest.mark.parametrize("seed", range(25))
def test_branch_has_nothing_of_other_accounts_under_moves_and_deletions(tmp_path, seed):
    dice, names = random.Random(seed), [f"acct{letter}" for letter in "abcdefg"]
    slurm = FakeAccounting(utc("2025-06-10"))
    slurm.tree = {"root": ""}
    for name in names:
        slurm.tree[name] = dice.choice(list(slurm.tree))
    rates = {"cpu_hour": 1, "accounts": {name: {"factor": 2} for name in (*names[::3], "acctz")}}
    refunds = [{"account": name, "month": "2025-04", "amount": -1, "reason": f"for {name}"} for name in names]
    terms, trees = {"adjustments": refunds, "cost_centres": {name: f"centre{names.index(name)}" for name in names}}, {}

    def under(tree, top):
        return {top}.union(*(under(tree, name) for name, parent in tree.items() if parent == top))

    def budgets():
        problems = [f'The account "{name}" was moved under it.' for name in names]
        figures = dict.fromkeys(("spendable", "spent", "daily_spend"), "1") | dict.fromkeys(("runs_out", "resets"))
        return [{**BUDGET, **figures, "enforced": False, "account": name, "problems": problems} for name in names]

    for month in ("2025-03", "2025-04", "2025-05"):
        for name in set(names) & slurm.tree.keys():
            start, number = utc(f"{month}-1{dice.randrange(9)}"), len(slurm.jobs) + 1
            slurm.jobs.append(Job(number, start, start + 2 * HOUR, name, f"user-{name}", state="NODE_FAIL"))
        trees[month] = {**slurm.deleted, **slurm.tree}
        if month != "2025-05":
            slurm.close(month, tmp_path, rates, budgets=budgets(), **terms)
            dice.choice(slurm.jobs).end += dice.choice([-HOUR, HOUR])
            moved = dice.choice(sorted(set(names) & slurm.tree.keys()))
            if moved in slurm.tree.values() or dice.random() < 0.5:
                slurm.tree[moved] = dice.choice(sorted(slurm.tree.keys() - under(trees[month], moved)))
            else:
                slurm.deleted[moved] = slurm.tree.pop(moved)

    for month, top in itertools.product(trees, dice.sample(names, 3)):
        options = {"since": month, "store": tmp_path, "rates": rates, "accounts": [top], "previous": True}
        options["group_by"] = ["account", "user"]
        whole = report(slurm.usage(statement_jobs=True, **options, **terms), budgets())
        branch.limit(whole["clusters"][0], [top])
        live = whole["clusters"][0]["budgets"]
        assert {budget["account"] for budget in live} == under(trees["2025-05"], top)
        others = {*names, "acctz"} - under(trees[month], top) - {budget["account"] for budget in live}
        for path, text in files.render(whole, OPTIONS).items():
            assert [name for name in others if name in path + text] == [], (month, top, path)
