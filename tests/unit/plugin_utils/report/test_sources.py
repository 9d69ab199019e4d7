import pytest

from ansible_collections.hpcops.cluster.plugins.plugin_utils._report.sources import clusters_of, parts_of


def up(name="lab", controllers=("head1", "head2"), **variables):
    facts = {"cluster_name": name, "controllers": list(controllers)}
    return {"__report_facts": {"ansible_facts": {"slurm": facts}}, **variables}


def down(**variables):
    return {"__report_facts": {"unreachable": True, "msg": "No route\r\nto host"}, **variables}


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ({"head1": up(), "head2": up()}, [("lab", "head1", [])]),
        ({"head1": down(), "head2": up()}, [("lab", "head2", ["head1"])]),
        ({"head1.site.org": up(), "head2.site.org": down()}, [("lab", "head1.site.org", ["head2.site.org"])]),
        (
            {"10.0.0.1": up(slurm_cluster_name="x"), "10.0.0.2": down(slurm_cluster_name="x")},
            [("x", "10.0.0.1", ["10.0.0.2"])],
        ),
        ({"a": up("one"), "b": up("two")}, [("one", "a", []), ("two", "b", [])]),
        ({"a": up(controllers=["a"]), "b": up(controllers=["b"])}, [("lab@a", "a", []), ("lab@b", "b", [])]),
        ({"a": up(slurm_cluster_name="x"), "b": up(slurm_cluster_name="y")}, [("x", "a", []), ("y", "b", [])]),
        ({"far": down(), "head1": up()}, [("far", "far", None), ("lab", "head1", [])]),
        (
            {"head1.a.org": up(), "head1.b.org": down()},
            [("lab", "head1.a.org", []), ("head1.b.org", "head1.b.org", None)],
        ),
        ({"a": down(slurm_cluster_name="x"), "b": down(slurm_cluster_name="x")}, [("x", "a", None)]),
        ({"moab": {"__report_facts": {"skipped": True}}}, []),
    ],
)
def test_each_cluster_appears_once(hosts, expected):
    found = clusters_of(hosts, hosts)
    assert [(one.name, one.host, None if one.slurm.error else list(one.unanswered)) for one in found] == expected


def test_the_cause_is_kept_on_one_line():
    (cluster,) = clusters_of(["a"], {"a": down()})
    assert cluster.slurm.error == "No route to host"


@pytest.mark.parametrize(
    ("second", "usage"),
    [
        ({"skipped": True}, (None, None)),
        ({"parts": {"usage": {"available": True}}, "changed": False}, ({"available": True}, None)),
        ({"parts": {"usage": {"msg": "sacct\nfailed"}}}, (None, "sacct failed")),
        ({"unreachable": True, "msg": "No route"}, (None, "No route")),
    ],
)
def test_a_second_task_adds_usage_and_keeps_the_last_backup(second, usage):
    variables = up(__report_usage=second)
    variables["__report_facts"]["parts"] = {"last": {"name": "lab-1"}}
    (cluster,) = clusters_of(["a"], {"a": variables})
    parts = parts_of(cluster, variables)
    assert (parts["usage"], parts["last"].data) == (usage, {"name": "lab-1"})
