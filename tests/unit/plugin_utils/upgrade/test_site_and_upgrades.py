"""What site.yml plans for the mixed releases after an upgrade."""

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.hosts import read_hosts
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import make_plan
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.spec import read_spec
from tests.support.planning import MANAGED, READY, Sources, declared, lines, surveyed

CONTROLLER = Controller("", "26.05", "", False)


def plan_with_a_node_of(release):
    node = surveyed(MANAGED._replace(name="n1", roles=["compute"]), READY._replace(release=release))
    hostvars = {"head": {}, "n1": declared()}
    hosts = read_hosts(
        hostvars, {"all": list(hostvars), "slurm_controller": ["head"], "slurm_compute": ["n1"]}, {"n1": node}
    )
    spec = read_spec({"slurm_cluster_name": "lab", "slurm_private_tmp": "/local"}, Sources())
    return make_plan(spec, hosts, CONTROLLER, list(hostvars), READY)


def test_settings_are_those_that_the_oldest_host_can_read():
    mixed, alike = plan_with_a_node_of("24.11"), plan_with_a_node_of("26.05")
    assert lines(mixed, ("Namespace", "JobContainer")) == ["JobContainerType=job_container/tmpfs"]
    assert lines(alike, ("Namespace", "JobContainer")) == ["NamespaceType=namespace/tmpfs"]
    assert "n1: it has Slurm 24.11, and the controller has 26.05." in " ".join(mixed.warnings)
    assert "upgrade.yml" not in " ".join(alike.warnings)
