"""report.yml on the recorded cluster and on stand-ins."""

import csv
import json
import os
import socket
import subprocess
from decimal import Decimal

import ansible_runner
import pytest

from tests.mocks.slurm.replay import CAPTURES
from tests.support.browser import ReportPage, chromium
from tests.support.captures import large_cluster, node_line, stand_in_slurm
from tests.support.debian import promtool
from tests.support.paths import REPLAYED_SLURM, ROOT
from tests.support.run import ansible_env, play, write_inventory

LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
ODD = '{{ lookup("pipe", "echo ran") }} {% x "\\'


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    """One run over the recorded cluster with a backup controller, a small one, one that is off, and Moab."""
    folder = tmp_path_factory.mktemp("several")
    nodes = [node_line("n1", "DOWN", tail=f" Reason={ODD} [root@1798000000]"), node_line("n2")]
    small = stand_in_slurm(folder / "small", nodes, [{"Name": ODD}])
    (folder / "kept/snapshots").mkdir(parents=True)
    for name in ("report-20200101T000000Z.json", "notes.txt"):
        (folder / "kept/snapshots" / name).touch()
        os.utime(folder / "kept/snapshots" / name, (0, 0))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        groups = {
            "slurm_controller": {
                "off": {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]},
                "head": {**LOCAL, "slurm_bin_dir": REPLAYED_SLURM},
                "backup": {**LOCAL, "slurm_bin_dir": REPLAYED_SLURM},
                "small": {**LOCAL, "slurm_bin_dir": small, "slurm_cluster_name": "small"},
            },
            "moab_server": {"moab": {**LOCAL, "moab_bin_dir": ROOT / "tests/mocks/moab"}},
            "web": {"archive": LOCAL},
        }
        variables = {
            "slurm_rates": {"currency": "EUR", "cpu_hour": 0.02, "gpu_types": {"h100": 2}},
            "report_dir": folder / "my report",
            "report_since": "now-40days",
            "report_timezone": "Asia/Tokyo",
            "report_snapshots": True,
            "report_snapshot_days": 30,
            "report_publish_host": "archive",
            "report_publish_dir": folder / "kept",
        }
        played = play("report.yml", write_inventory(folder, groups, **variables), succeeds=False)
    return folder / "my report", played


def test_an_unreachable_cluster_fails_the_run_after_the_others_are_written(several):
    folder, played = several
    report = json.loads((folder / "report.json").read_text())
    assert report["schema_version"] == 1
    assert [(one["name"], one["reachable"]) for one in report["clusters"]] == [
        ("off", False),
        ("demo", True),
        ("small", True),
    ]
    last_task = played.text.rpartition("TASK [")[2]
    assert f"Written to {folder}: report.html" in last_task
    assert "The report is incomplete. off: " in last_task
    assert "Cluster off: UNREACHABLE" in (folder / "report.txt").read_text()
    assert report["generated"].endswith("+09:00")


def test_the_bill_is_the_recorded_jobs_at_their_prices(several):
    (capture,) = (path for path in CAPTURES.glob("*-sacct.txt") if "@000000000000@" in path.read_text())
    expected = {}
    for row in (line.split("@000000000000@") for line in capture.read_text().splitlines()):
        if "." not in row[0] and int(row[8]):
            tres = dict(item.split("=") for item in row[9].split(","))
            hourly = Decimal("0.02") * int(tres["cpu"]) + 2 * int(tres.get("gres/gpu:h100", 0))
            expected[row[1]] = expected.get(row[1], 0) + hourly * int(row[8]) / 3600
    bill = read_csv(several[0] / "chargeback.csv")
    assert {(row["cluster"], row["currency"]) for row in bill} == {("demo", "EUR")}
    assert {row["account"]: Decimal(row["charge"]) for row in bill} == pytest.approx(expected, rel=Decimal("1e-4"))
    assert "slurm_rates lacks a price for a100" in several[1].text


def test_users_text_is_never_run_as_jinja(several):
    folder, played = several
    assert read_csv(folder / "running_jobs.csv")[-1]["name"] == ODD
    assert read_csv(folder / "problem_nodes.csv")[-1]["reason"] == ODD
    assert ODD in played.text


def test_promtool_accepts_the_metrics(several):
    metrics = (several[0] / "report.prom").read_text()
    done = subprocess.run([promtool(), "check", "metrics"], input=metrics, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    samples = [line.rpartition(" ")[0] for line in metrics.splitlines() if not line.startswith("#")]
    assert len(samples) == len(set(samples))
    assert {'hpcops_up{cluster="off"} 0', 'hpcops_nodes{cluster="small",state="down"} 1'} <= set(metrics.splitlines())


def test_the_lasting_host_gets_every_file_and_loses_only_old_snapshots(several):
    def contents(folder):
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}

    written = contents(several[0])
    assert contents(several[0].with_name("kept")) == {**written, "snapshots/notes.txt": b""}
    assert [text for name, text in written.items() if name.startswith("snapshots/")] == [written["report.json"]]


def test_the_page_in_a_browser(several):
    with chromium() as browser:
        page = ReportPage(browser, several[0] / "report.html", cluster="c2")
        assert "<b>données</b>" in page.column("long", "Name") + page.column("running", "Name")
        assert not page.shown("b")

        cut = "return [...document.querySelectorAll('.scroll')].filter((one) => one.scrollWidth > one.clientWidth)"
        assert browser.execute_script(cut + ".map((one) => one.ariaLabel)") == []

        unsorted = list(map(int, page.column("running", "CPUs")))
        page.sort("running", "CPUs")
        assert list(map(int, page.column("running", "CPUs"))) == sorted(unsorted, reverse=True) != unsorted
        page.sort("running", "CPUs")
        browser.refresh()
        page.wait()
        assert list(map(int, page.column("running", "CPUs"))) == sorted(unsorted)

        page.press(page.find("#c2 .legend [data-state=down]"))
        assert page.text("#c2 .tiles > .hit strong") == "gpu07"

        page.search("=1+")
        assert (page.column("running", "Name"), page.text("h2").partition(" ")[0]) == (["=1+1"], "demo")

        light = page.find("body").value_of_css_property("background-color")
        page.find("#theme").click()
        assert page.find("body").value_of_css_property("background-color") != light

        assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert browser.get_log("browser") == []


def test_moab_alone_and_the_chosen_formats(tmp_path):
    captures = ROOT / "examples/moab/captures"
    server = {**LOCAL, "moab_nodes_src": tmp_path / "nodes.xml", "moab_reservations_src": captures / "reservations.xml"}
    (tmp_path / "nodes.xml").write_text(
        '<Data><node NODEID="n10" NODESTATE="Idle" FEATURES="ib,big"/><node NODEID="n2" NODESTATE="Idle"/>'
        '<node NODEID="n3" NODESTATE="Busy"/></Data>'
    )
    inventory = write_inventory(tmp_path, {"moab_server": {"moab": server}}, report_dir=tmp_path / "out")
    play("report.yml", inventory, "-e", "report_formats=txt,html report_refresh_seconds=60")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["report.html", "report.txt"]
    assert (tmp_path / "out/report.txt").read_text().endswith("=\nn2 Idle\nn10 Idle ib,big\n")
    assert '<meta http-equiv="refresh" content="60">' in (tmp_path / "out/report.html").read_text()


def test_without_groups_it_reports_this_machine_and_check_mode_writes_nothing(tmp_path):
    inventory = write_inventory(
        tmp_path, {}, slurm_bin_dir=REPLAYED_SLURM, report_dir=tmp_path / "out", report_since="March"
    )
    played = play("report.yml", inventory, "--check", succeeds=False)
    assert "Cluster demo: Slurm 24.11" in played.text
    assert 'Usage is missing. since is "March", which is not a time.' in played.text
    assert not (tmp_path / "out").exists()


def test_one_controller_shows_no_skipped_task_and_ends_with_the_result(tmp_path):
    hosts = {"slurm_controller": {"head": {**LOCAL, "slurm_bin_dir": REPLAYED_SLURM}}}
    inventory = write_inventory(tmp_path, hosts, report_dir=tmp_path / "out", report_formats=["html", "txt"])
    played = play("report.yml", inventory, env={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"})
    assert "skipping" not in played.text
    last_task = played.text.rpartition("TASK [")[2]
    assert f"Written to {tmp_path}/out: report.html, report.txt" in last_task
    assert f"Open {tmp_path}/out/report.html" in last_task


def test_under_ansible_runner_no_result_passes_awxs_limit_at_10000_nodes(tmp_path):
    # Names that do not fold, and long texts, are what makes a result large.
    commands = large_cluster(tmp_path / "slurm", suffix="-rack12-ib0", padding="é" * 150)
    hosts = {"slurm_controller": {"head": {**LOCAL, "slurm_bin_dir": commands}}}
    run = ansible_runner.run(
        private_data_dir=str(tmp_path),
        project_dir=str(ROOT),
        playbook="report.yml",
        inventory=str(write_inventory(tmp_path, hosts, report_dir=tmp_path / "out")),
        # ansible-runner would itself empty a result that is too large, and so hide it.
        envvars=ansible_env(MAX_EVENT_RES=str(10**9)),
        quiet=True,
    )
    assert run.rc == 0, run.stdout.read()
    events = [event["event_data"] for event in run.events if "event_data" in event]
    assert max(len(json.dumps(event.get("res"))) for event in events) < 700_000
    (summary,) = events[-1]["artifact_data"]["hpcops_report"]["clusters"]
    assert [summary[key] for key in ("nodes", "gpus", "running_jobs", "pending_jobs")] == [10000, 16000, 2000, 20000]
    page = (tmp_path / "out/report.html").read_text()
    assert page.count('-rack12-ib0"') + page.count("-rack12-ib0: ") >= 10000
    assert len(page.encode()) < 3_000_000
    assert [len(read_csv(tmp_path / f"out/{name}_jobs.csv")) for name in ("running", "pending")] == [2000, 20000]


def test_the_mocks_reject_what_was_not_recorded():
    done = subprocess.run([REPLAYED_SLURM / "squeue", "--json"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")


def test_report_of_a_branch_has_nothing_of_the_other_accounts(tmp_path):
    (tmp_path / "rates.yml").write_text("slurm_rates: {cpu_hour: 0, changes: [{from: 2020-01-01, gpu_hour: 2}]}")
    options = ["-e", f"@{tmp_path}/rates.yml", "-e", "report_accounts=ai"]

    play("report.yml", ROOT / "examples/demo/inventory.yml", *options, variables={"demo_out": tmp_path / "out"})

    text = "".join(path.read_text() for path in (tmp_path / "out").rglob("*.*"))
    assert [word for word in ("science", "biology", "physics", "phys1", "clim1", "teaching") if word in text] == []
    assert {path.stem for path in (tmp_path / "out/statements").iterdir()} == {"ai", "language", "vision"}
    assert {row["account"] for row in read_csv(tmp_path / "out/running_jobs.csv")} == {"language", "vision"}
    (department,) = read_csv(tmp_path / "out/departments.csv")
    assert abs(Decimal(department["charge"]) - 2 * Decimal(department["gpu_hours"])) <= Decimal("0.01")
