import re

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._typos.check import WatchedHostVars, check_variables
from ansible_collections.hpcops.cluster.plugins.plugin_utils._typos.known import known_variables
from tests.support.paths import ROOT


class HostVars(dict):
    raw_get = dict.__getitem__


def warnings_of(hosts, play=None, others=None, roles=None):
    hostvars, warnings = WatchedHostVars(HostVars(hosts)), []
    first, *_ = dict(hostvars)
    task_vars = {**hosts[first], **(play or {}), "inventory_hostname": first}
    check_variables(hostvars, task_vars, others, roles, warnings.append)
    return warnings


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("slurm_enforce_limit", "slurm_enforce_limits"),
        ("slurm_enfroce_limits", "slurm_enforce_limits"),
        ("slurm_enforse_limits", "slurm_enforce_limits"),
        ("slurm_enforce_limitss", "slurm_enforce_limits"),
        ("slrum_enforce_limits", "slurm_enforce_limits"),
        ("SLURM_Enforce-Limits", "slurm_enforce_limits"),
        ("slurm_clustername", "slurm_cluster_name"),
        ("slurm_dbd_password", "slurmdbd_password"),
        ("slurm_node", "slurm_nodes"),
        ("slurm_qoss", "slurm_qos"),
        ("slurm_oqs", "slurm_qos"),
    ],
)
def test_one_typo_is_refused_unless_ours_is_set(given, meant):
    with pytest.raises(InputError, match=f"{given} is not a variable of ours, and {meant} is not set"):
        warnings_of({"head": {given: "hunter2"}})
    [warning] = warnings_of({"head": {given: "hunter2", meant: 1}})
    assert f"{given} (nearest: {meant})" in warning
    assert "hunter2" not in warning


def test_variables_of_other_roles_get_one_warning():
    theirs = ["slurm_user", "slurm_roles", "slurm_gid", "slurm_os", "slurm_upgrade", "slurm_start_services"]
    [warning] = warnings_of({f"n{number}": dict.fromkeys(theirs) for number in range(100)})
    assert sorted(re.findall(r"(\w+) \(nearest", warning)) == sorted(theirs)
    assert "slurm_start_services (nearest: slurm_manage_services)" in warning


def test_typo_names_the_hosts_on_which_ours_is_unset():
    hosts = {"head": {}, "n1": {"slurm_node_name": "a"}, "n2": {"slurm_nodename": "b"}, "n3": {"slurm_nodename": "c"}}
    with pytest.raises(InputError, match=r"slurm_nodename on n\[2-3\] is not"):
        warnings_of(hosts)


def test_roles_default_does_not_count_as_set_and_a_plays_value_does():
    hosts = {"head": {"slurm_manage_service": False}}
    with pytest.raises(InputError, match="slurm_manage_services is not set"):
        warnings_of(hosts, play={"slurm_manage_services": True})
    assert warnings_of(hosts, play={"slurm_manage_services": False})


def test_results_facts_and_listed_names_are_no_typos():
    variables = {
        "slurm_partition": {"changed": False, "stdout": "main"},
        "slurm_node": {"name": "n1", "base_state": "idle"},
        "slurm_versions": ["24.11"],
        "ansible_facts": {"slurm_versions": ["24.11"], "slurm": {}},
        "slurm": {},
        "slurm_account": "physics",
        "slurm_exporter_port": 9341,
    }
    assert warnings_of({"head": variables}, others=["slurm_account", "slurm_exporter_*"]) == []


def test_typo_stops_only_a_role_that_reads_the_variable():
    hosts = {"head": {"slurm_rate": {"cpu_hour": 1}}}
    assert warnings_of(hosts, roles=["maintenance"])
    with pytest.raises(InputError, match="slurm_rates is not set"):
        warnings_of(hosts, roles=["report"])


def test_every_variable_of_the_interface_is_known():
    lines = (ROOT / "tests/fixtures/public_interface.txt").read_text()
    released = set(re.findall(r" variable (slurm(?:dbd)?_\w+)$", lines, re.MULTILINE))
    assert len(released) > 30
    assert released <= known_variables().read_by()


def test_clusters_variable_that_only_nodes_have_is_refused_unless_it_is_another_roles():
    hosts, play = {"head": {}, "n1": {"slurm_prolog": "x"}}, {"groups": {"slurm_controller": ["head"]}}
    with pytest.raises(InputError, match="slurm_prolog is set for n1, and not for the primary controller"):
        warnings_of(hosts, play=play)
    assert warnings_of(hosts, play=play, others=["slurm_prolog"]) == []
    assert warnings_of({**hosts, "head": hosts["n1"]}, play=play) == []
