"""A usage figure and a report section are each one new file and one line."""

import json
import shutil
import sys

import lxml.html
import pytest

from tests.support.paths import FIXTURES, REPLAYED_SLURM, ROOT
from tests.support.run import play, run_module, write_inventory

COLLECTOR = """
from ..collector import Collector
from ..period import parse_time
from ..records import Column


class LongestWait(Collector):
    seconds = 0

    def columns(self):
        return [Column("Eligible", json_path=("time", "eligible"))]

    def add(self, run):
        for eligible in parse_time(run.columns["Eligible"], self.query.zone)[:1]:
            if not run.began_earlier:
                self.seconds = max(self.seconds, run.start - eligible)

    def result(self, source):
        return {"longest_wait": None if "Eligible" in source.lacks else self.seconds}
"""
SECTION = """
from ..lookups import usage_of
from ..section import Headline, Metric, Section, Sheet, finding
from ..table import Column, Table


def rows(cluster):
    return [{"seconds": usage["longest_wait"]}] if (usage := usage_of(cluster)) else []


def findings(cluster, now):
    return [finding("info", "A job waited", f"{row['seconds']} s", table="wait") for row in rows(cluster)]


SECTION = Section(
    headlines=lambda cluster: [Headline("Patience", str(row["seconds"]), "s", "at most") for row in rows(cluster)],
    findings=findings,
    blocks=lambda cluster: [Table("wait", "Longest wait", [Column("Waited", "duration", "seconds")], rows(cluster))],
    metrics=lambda cluster: [Metric("wait_seconds", "Made up.", [({}, row["seconds"]) for row in rows(cluster)])],
    sheets=[Sheet("longest_wait.csv", ["seconds"], rows)],
)
"""
# With this sacct, each job waited 4,500 seconds.
SACCT = f"""#!{sys.executable}
import subprocess, sys
columns, mark = sys.argv[-1].split(","), sys.argv[-2].partition("=")[2]
for line in subprocess.check_output([{str(REPLAYED_SLURM / "sacct")!r}, *sys.argv[1:]], text=True).splitlines():
    cells = line.split(mark)
    if "Eligible" in columns and cells[6].isdigit():
        cells[columns.index("Eligible")] = int(cells[6]) - 4500
    print(*cells, sep=mark)
"""


def add_line(path, after, line):
    before, found, rest = path.read_text().partition(after + "\n")
    assert found
    path.write_text(f"{before}{found}{line}\n{rest}")


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    """A folder of collections that holds a copy of ours, with the additions."""
    folder = tmp_path_factory.mktemp("collections")
    copy = folder / "ansible_collections/hpcops/cluster"
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    usage, report = copy / "plugins/module_utils/_slurm/usage", copy / "plugins/plugin_utils/_report"

    (usage / "collectors/longest_wait.py").write_text(COLLECTOR)
    add_line(usage / "registry.py", "import JobList", "from .collectors.longest_wait import LongestWait")

    (report / "sections/longest_wait.py").write_text(SECTION)
    add_line(report / "registry.py", '    "waste",', '    "longest_wait",')
    return folder


def test_both_are_in_every_format(collections, tmp_path):
    commands, out = tmp_path / "bin", tmp_path / "out"
    commands.mkdir()
    for mock in REPLAYED_SLURM.iterdir():
        (commands / mock.name).write_text(SACCT if mock.name == "sacct" else f'#!/bin/sh\nexec "{mock}" "$@"\n')
        (commands / mock.name).chmod(0o755)
    inventory = write_inventory(tmp_path, {}, slurm_bin_dir=commands, report_dir=out, report_since="now-30days")

    play("hpcops.cluster.report", inventory, env={"ANSIBLE_COLLECTIONS_PATH": str(collections)})

    (cluster,) = json.loads((out / "report.json").read_text())["clusters"]
    assert cluster["usage"]["longest_wait"] == 4500
    assert {"severity": "info", "section": "wait", "title": "A job waited", "detail": "4500 s"} in cluster["attention"]
    page = lxml.html.parse(out / "report.html")
    assert page.xpath("//section[@id='c1-wait']//td/text()") == ["1 h 15 min"]
    assert page.xpath("//a[@href='#c1-wait']/text()") == ["A job waited", "Longest wait"]
    assert page.xpath("//section[h3='Patience']/p/text()") == ["4500 ", "at most"]
    text = " ".join((out / "report.txt").read_text().split())
    assert "Longest wait Waited 1 h 15 min" in text
    assert "Patience: 4500 s (at most)" in text
    assert (out / "longest_wait.csv").read_text() == "cluster,seconds\ndemo,4500\n"
    assert 'hpcops_wait_seconds{cluster="demo"} 4500\n' in (out / "report.prom").read_text()


def json_export():
    document = json.loads((FIXTURES / "workload/24.11/sacct.json").read_text())
    times = document["jobs"][0]["time"]
    times["eligible"] = times["start"] - 4500
    return json.dumps(document)


@pytest.mark.parametrize(
    ("export", "seconds"),
    [
        ("Eligible|JobID|Start|ElapsedRaw|AllocTRES\n2025-03-01T08:45:00|1|2025-03-01T10:00:00|60|cpu=1\n", 4500),
        ("JobID|Start|ElapsedRaw|AllocTRES\n1|2025-03-01T10:00:00|60|cpu=1\n", None),
        (json_export(), 4500),
    ],
    ids=["text", "text without the column", "JSON"],
)
def test_the_figure_is_counted_in_exports(collections, tmp_path, export, seconds):
    (tmp_path / "export").write_text(export)
    result = run_module("slurm_usage_info", src=tmp_path / "export", env={"PYTHONPATH": str(collections)})
    assert result["longest_wait"] == seconds
