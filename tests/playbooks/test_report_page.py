"""report.html in a real browser, on a constructed cluster."""

import base64
import io
import time

import pypdf
import pytest
from selenium.webdriver.common.keys import Keys

from tests.support.browser import DESKTOP, PHONE, ReportPage, chromium
from tests.support.captures import large_cluster_lines, node_line
from tests.support.fake_accounting import DAY, HOUR, FakeAccounting, Job, utc
from tests.support.reporting import NOW, budget, facts, partition_line, rendered, report

FOLDER = "/projects/two  spaces/" + "a-long-folder/" * 30 + "end"
ODD = '</script><img src=x onerror="document.title=1">'
PERIOD = "2025-03-01 to 2025-03-31, UTC"
WIDTHS = pytest.mark.parametrize("width", [DESKTOP, PHONE])


def job(number, user, **fields):
    return {"JobArrayID": number, "JobID": str(number).partition("_")[0], "UserName": user, **fields}


def lab():
    """100 nodes, of which gpu07 is drained. 3 named jobs and 150 others run, and an array waits."""
    nodes = [node_line(f"cpu{n:02}", "ALLOCATED", allocated=64, partitions="cpu") for n in range(1, 81)]
    nodes += [node_line(f"gpu{n:02}", "MIXED", "gpu:4", "gpu:1", 8, "gpu") for n in range(1, 21) if n != 7]
    nodes.append(node_line("gpu07", "IDLE+DRAIN", partitions="gpu", tail=f" Reason=fan: stuck [root@{NOW}]"))
    jobs = [
        job(501, "ann", Name="train", NodeList="gpu[15-17]", Account="physics", WorkDir=FOLDER, TimeLimit="2-00:00:00"),
        job(502, "anna", Name=ODD, NodeList="gpu01", TimeLimit="10-00:00:00"),
        job(503, "joanne", Name="old", NodeList="gpu02", TimeUsed="4-00:00:00"),
        *(job(1000 + n, "bulk", NodeList=f"cpu{n % 80 + 1:02}", TimeLimit="30:00") for n in range(150)),
        job("600_[1-99:2]", "ann", Name="sweep", State="PENDING", Reason="Priority", NodeList=""),
    ]
    limits = {"cpu": "10-00:00:00", "gpu": "2-00:00:00", "debug": "00:30:00", "long": "UNLIMITED"}
    hostlists = {"cpu": "cpu[01-80]", "gpu": "gpu[01-20]"}
    partitions = "".join(partition_line(name, hostlists.get(name, "(null)"), 0, most) for name, most in limits.items())
    start = utc("2025-03-02")
    past = [
        Job(1, start, start + 10 * HOUR, user="ann", tres="cpu=1,node=1,gres/gpu=1,gres/gpu:a100=1"),
        Job(2, start, start + DAY, user="ann", account="arts"),
        Job(3, start, start + 2 * HOUR, user="anna", account="biology", state="FAILED"),
    ]
    rates = {"currency": "EUR", "cpu_hour": 1, "gpu_hour": 10}
    usage = FakeAccounting(NOW, past).usage(since="2025-03", rates=rates, group_by=["account", "user"], previous=True)
    budgets = [budget("later", runs_out="2026-01-01"), budget("ample"), budget("gone", "0.00", "2025-06-15")]
    budgets += [budget(name, enforced=False, problems=[f"The limit of {name} is not set."]) for name in ("one", "two")]
    notes = [
        {"account": "secret", "text": "PrivateData hides the usage of secret.", "left_out": True},
        {"account": "later", "text": "The description of later was replaced.", "left_out": False},
    ]
    return report(
        facts("".join(nodes), jobs, partitions, notes=["Slurm did not give the licences."]),
        usage={**usage, "notes": ["Runaway jobs are not counted: 7."]},
        budgets={"budgets": budgets, "notes": notes},
        counters={"msg": "sreport is missing."},
        moab={"idle": [], "nodes": [], "features": [], "notes": ["Every reservation is taken to block."]},
    )


def written(folder, built, **options):
    (folder / "report.html").write_text(rendered(built, formats=["html"], **options)["report.html"])
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return written(tmp_path_factory.mktemp("page"), lab())


@pytest.fixture
def width():
    return DESKTOP


@pytest.fixture
def page(browser, path, width):
    yield ReportPage(browser, path, width)
    browser.execute_script("sessionStorage.clear()")
    assert browser.get_log("browser") == []


class TestSearch:
    def test_a_match_lies_within_one_cell(self, page):
        assert page.search("501 train") == "Showing only what matches \u201c501 train\u201d: 1 row, 3 nodes."
        for across in ("501train", '"501 train"', "annphysics"):
            assert page.search(across) == f"Nothing matches \u201c{across}\u201d."
            assert page.shown(".panel") == []

    @WIDTHS
    def test_a_node_is_found_inside_a_hostlist_everywhere(self, page):
        page.search("gpu16")
        assert (page.column("running", "Job"), page.column("partitions", "Partition")) == (["501"], ["gpu"])
        assert page.text(".found") == "gpu16 mixed, 8 of 64 CPUs and 1 of 4 GPUs in use"
        page.search("node:gpu[02,16]")
        assert page.column("long", "Job") + page.column("running", "Job") == ["503", "501"]

    def test_a_user_can_be_matched_exactly(self, page):
        page.search("ann")
        assert page.column("users", "User") == ["ann", "anna", "joanne"]
        page.press(page.find("#outcome a"))
        page.wait_for_search("user:ann")
        tables = ("users", "running", "pending_jobs", "spenders", "efficiency_by_user")
        assert [set(page.column(key, "User")) for key in tables] == [{"ann"}] * 5
        assert [cell.get_attribute("title") for cell in page.shown(".hit")] == ["gpu15", "gpu16", "gpu17"]

    def test_an_account_is_found_in_jobs_and_in_money(self, page):
        page.search("account:Physics")
        assert [page.column(key, "Account") for key in ("running", "accounts", "spenders")] == [["physics"]] * 3

    @pytest.mark.parametrize(("query", "found"), [("600_51", 1), ("600_50", 0), ("job:600", 1), ("job:60", 0)])
    def test_an_arrays_task_is_found_in_its_folded_row(self, page, query, found):
        page.search(query)
        assert len(page.rows("pending_jobs")) == found

    def test_it_lives_in_the_address(self, page, path):
        page.search('user:ann "two  spaces" & 100%')
        page.search('user:ann "two  spaces"')
        page.press(page.find(".sections a[href$=running]"))
        page.browser.refresh()
        page.wait()
        assert page.column("running", "Job") == ["501"]
        sent = ReportPage(page.browser, path, address="#" + page.browser.current_url.partition("#")[2])
        assert sent.find("#search").get_property("value") == 'user:ann "two  spaces"'
        assert (sent.search(""), len(sent.rows("running"))) == ("", 100)

    def test_it_survives_the_pages_own_refresh(self, browser, tmp_path):
        page = ReportPage(browser, written(tmp_path, lab(), refresh_seconds=1), address="#q=sweep")
        opened = browser.execute_script("return performance.timeOrigin")
        while browser.execute_script("return performance.timeOrigin") == opened:
            assert time.time() - opened / 1000 < 60
        assert page.browser.current_url.endswith("#q=sweep")

    def test_the_script_draws_rows_as_the_file_has_them_and_text_stays_text(self, page):
        def bodies():
            script = "return [...document.querySelectorAll('tbody tr')].map((row) => row.outerHTML)"
            return page.browser.execute_script(script)

        before = bodies()
        # Each table that has two rows is drawn anew.
        page.browser.execute_script(
            "document.querySelectorAll('th:first-child').forEach((one) => [one.click(), one.click()])"
        )
        page.press(page.find("#c1-running .extent button"))
        assert set(before) < set(bodies())
        assert len(page.rows("running")) == 152
        assert page.search(ODD.split()[0]).startswith("Showing only what matches \u201c</script><img\u201d")
        assert (page.column("running", "Name"), page.shown("img")) == ([ODD], [])


@WIDTHS
def test_every_warning_reaches_the_page_and_a_hidden_budget_keeps_its_row(page):
    findings = page.text(".attention")
    for warning in ("PrivateData hides the usage of secret", "description of later", "Runaway jobs", "the licences"):
        assert warning in findings
    assert "sreport is missing." in findings
    assert "Every reservation is taken to block." in findings
    rows = {row["Account"]: row for row in page.rows("budgets")}
    assert (rows["secret"]["Remaining"], rows["secret"]["Warning"]) == ("-", "PrivateData hides the usage of secret.")
    assert rows["two"]["Warning"] == "Not enforced. The limit of two is not set."


@WIDTHS
def test_time_limits_and_runs_out_sort_by_what_they_mean(page):
    page.sort("partitions", "Time limit")
    assert page.column("partitions", "Partition") == ["long", "cpu", "gpu", "debug"]
    page.sort("running", "Time limit")
    assert page.column("running", "Time limit")[:3] == ["10 d 0 h", "2 d 0 h", "30 min"]
    page.sort("budgets", "Runs out")
    assert page.column("budgets", "Runs out") == ["used up", "2026-01-01", "lasts", "lasts", "lasts", "-"]
    page.sort("budgets", "Runs out")
    assert page.column("budgets", "Runs out") == ["lasts", "lasts", "lasts", "2026-01-01", "used up", "-"]


def test_each_printed_sheet_has_the_headings_and_a_search_is_said(page):
    page.search("user:bulk")
    printed = page.browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"]
    sheets = [
        " ".join(one.extract_text().split()) for one in pypdf.PdfReader(io.BytesIO(base64.b64decode(printed))).pages
    ]

    with_jobs = [sheet for sheet in sheets if "30 min" in sheet]
    assert len(with_jobs) > 2
    assert all("Job Name User Account Partition On Nodes CPUs GPUs Elapsed Time limit" in sheet for sheet in with_jobs)
    assert sum(sheet.count("30 min") for sheet in sheets) == 150
    assert "Showing only what matches \u201cuser:bulk\u201d" in sheets[0]
    assert "The search leaves 150 of 152 rows." in with_jobs[-1]


@WIDTHS
def test_nothing_is_cut_off_and_a_path_is_wide_and_is_copied_whole(page, width):
    page.press(page.find("#c1-running summary"))
    beyond = """return [...document.querySelectorAll("main :is(td, th, dd, figure, li, p, h3, .cells)")]
        .filter((one) => one.checkVisibility())
        .filter((one) => one.getBoundingClientRect().right > arguments[0] || one.scrollWidth > one.clientWidth + 1)
        .map((one) => one.outerHTML.slice(0, 200))"""
    assert page.browser.execute_script(beyond, width) == []
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= width

    (folder,) = (value for value in page.shown("#c1-running dd") if value.text.endswith("/end"))
    assert folder.rect["width"] > 300
    page.press(folder)
    page.browser.switch_to.active_element.send_keys(Keys.CONTROL, "c")
    page.find("#search").send_keys(Keys.CONTROL, "v")
    assert page.find("#search").get_property("value") == FOLDER


@WIDTHS
def test_a_large_map_names_its_nodes_without_hover_and_can_be_searched(page):
    assert [label.text for label in page.shown(".run h4")] == ["cpu01 to cpu50", "cpu51 to cpu80", "gpu01 to gpu20"]
    page.press(page.find(".cells .drained"))
    assert page.text(".found") == "gpu07 drained, 0 of 64 CPUs in use. fan: stuck"
    page.search("cpu7")
    assert [link.text for link in page.shown(".found a")] == [f"cpu{n}" for n in range(70, 80)]
    assert (len(page.shown(".hit")), page.text(".run h4")) == (10, "cpu51 to cpu80")
    page.search("stuck")
    assert page.text(".found a") == "gpu07"


@WIDTHS
def test_money_tables_have_their_period_total_and_account(page):
    totals = {"accounts": "136.00", "departments": "136.00", "spenders": "136.00", "gpu_time": "100.00"}
    for key, total in totals.items():
        assert (page.text(f"#c1-{key} h3 small"), page.rows(key, "tfoot")[0]["Cost, EUR"]) == (PERIOD, total)
    assert [(row["User"], row["Account"], row["Cost, EUR"]) for row in page.rows("spenders")] == [
        ("ann", "physics", "110.00"),
        ("ann", "arts", "24.00"),
        ("anna", "biology", "2.00"),
    ]


def test_a_long_job_stands_once(page):
    page.search("job:503")
    assert (page.column("long", "Job"), page.rows("running")) == (["503"], [])


@WIDTHS
def test_a_link_leads_to_each_section(page):
    links = page.shown(".sections a")
    assert [link.get_attribute("hash")[1:] for link in links] == [
        one.get_attribute("id") for one in page.shown("#c1 .panel[id]")
    ]
    page.press(page.find(".sections a[href$=budgets]"))
    heading = "const {x, y} = document.querySelector('#c1-budgets h3').getBoundingClientRect();"
    assert page.browser.execute_script(heading + "return document.elementFromPoint(x + 5, y + 5).tagName") == "H3"


@pytest.mark.parametrize(
    ("drained", "title"),
    [(range(9), "Outage: 9 of 10 nodes out of service"), (range(3), "Outage in 1 partition"), (range(2, 6), None)],
)
def test_an_outage_is_the_first_finding_and_is_critical(browser, tmp_path, drained, title):
    states = ("IDLE+DRAIN" if n in drained else "IDLE" for n in range(10))
    nodes = "".join(node_line(f"n{n}", state, partitions="gpu" if n < 4 else "cpu") for n, state in enumerate(states))
    page = ReportPage(
        browser, written(tmp_path, report(facts(nodes, (), partition_line("gpu") + partition_line("cpu"))))
    )
    assert (page.text(".attention li.critical:first-child a") or None) == title
    assert bool(page.shown(".headlines .critical")) == (len(drained) == 9)


@pytest.mark.parametrize("padding", ["-of-a-usual-length", "é" * 150], ids=["plain data", "compressed data"])
def test_each_of_22000_jobs_can_be_found_in_a_page_of_at_most_3_mb(browser, tmp_path, padding):
    nodes, jobs = large_cluster_lines(padding=padding)
    path = written(tmp_path, report(facts("".join(nodes), jobs)))
    assert path.stat().st_size <= 3_000_000
    assert ("application/gzip" in path.read_text()) == (len(padding) > 100)

    page = ReportPage(browser, path)
    assert page.search("run-").startswith("Showing only what matches \u201crun-\u201d: 22,000 rows")
    for number in (1, 2000, 2001, 22000):
        page.search(f"job:{number}")
        rows = [row for key in ("long", "running", "pending_jobs") for row in page.rows(key)]
        assert [row["Name"] for row in rows] == [f"run-{number}{padding}"]
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
