import json

import lxml.html

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm import nodes
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.reading import ClusterState
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.summary import summarise
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Settings
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import document, files
from tests.support.captures import node_line

NOW = 1_750_000_000
ENABLED = "HealthCheckInterval = 300 sec\nHealthCheckProgram = /etc/slurm/hpcops-health-check"
NODES = [
    ("n1", "IDLE+DRAIN", '<b>"x" [health check]'),
    ("n2", "MIXED+DRAIN", '<b>"x" [health check]; fans [slurm_node]'),
    ("n3", "IDLE+DRAIN", "fans"),
    ("n4", "IDLE", "resumed on 24.11 [health check]"),
]


def rendered(settings, listed):
    text = "".join(node_line(name, state, tail=f" Reason={reason} [root@{NOW}]") for name, state, reason in listed)
    shown = Settings(f"SLURM_VERSION = 24.11.5\nClusterName = lab\n{settings}")
    slurm = summarise(ClusterState(shown, NOW, nodes.parse_nodes(text), [], [], {}, []), 3, 200)
    built = document.build(["head"], {"head": {"__report_facts": {"ansible_facts": {"slurm": slurm}}}}, NOW)
    return files.render(built, files.Options("out", ["html", "txt", "json", "prom"], "T", None, True, 0, False, 0))


def metrics(report):
    return [line for line in report["report.prom"].splitlines() if line.startswith("hpcops_health")]


def test_each_format_names_the_nodes_and_the_fault():
    report = rendered(ENABLED, NODES)
    assert json.loads(report["report.json"])["clusters"][0]["slurm"]["health_check"] == {
        "enabled": True,
        "drained": 2,
        "nodes": [{"name": name, "fault": '<b>"x"', "time": NOW} for name in ("n1", "n2")],
    }
    cells = lxml.html.fromstring(report["report.html"]).xpath("//table[.//th[contains(., 'What fails')]]//td")
    assert [cell.text_content().strip() for cell in cells[:3]] == ["n[1-2]", "2", '<b>"x"']
    assert "Drained by the health check" in report["report.txt"]
    assert "no longer runs" not in report["report.txt"]
    assert metrics(report) == [
        'hpcops_health_check_enabled{cluster="lab"} 1',
        'hpcops_health_check_drained_nodes{cluster="lab"} 2',
        'hpcops_health_check_fault{cluster="lab",node="n1",fault="<b>\\"x\\""} 1',
        'hpcops_health_check_fault{cluster="lab",node="n2",fault="<b>\\"x\\""} 1',
    ]


def test_nodes_that_nothing_will_resume_need_attention():
    for settings in (ENABLED.replace("300", "0"), ENABLED.replace("hpcops-health-check", "nhc")):
        assert "Nothing will resume n[1-2]." in rendered(settings, NODES)["report.txt"]


def test_count_is_zero_where_the_check_runs_and_absent_elsewhere():
    assert metrics(rendered(ENABLED, NODES[2:]))[1] == 'hpcops_health_check_drained_nodes{cluster="lab"} 0'
    assert metrics(rendered("", NODES[2:])) == []


def test_count_stays_complete_when_the_list_is_truncated():
    report = rendered(ENABLED, [(f"n{number}", "IDLE+DRAIN", "x [health check]") for number in range(1003)])
    assert metrics(report)[1].endswith(" 1003")
    assert "3 more nodes, not listed" in report["report.txt"]
