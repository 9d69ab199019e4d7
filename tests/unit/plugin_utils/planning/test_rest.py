"""The expected key paths come from jwt.html and AuthAltParameters in Slurm's manual."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.hosts import read_hosts
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import make_plan
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.rest import controllers_key, read_address
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.slurmdbd import conf_in_cluster
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.spec import read_spec
from tests.support.planning import MANAGED, READY, Sources, declared, lines, planned, surveyed

OURS = "/var/lib/hpcops/jwt_hs256.key"
GROUPS = {
    "slurm_controller": ["head", "spare"],
    "slurm_database": ["db"],
    "slurm_compute": ["n1"],
    "slurm_rest": ["n1"],
}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "127.0.0.1:6820"),
        (8080, "127.0.0.1:8080"),
        (" 0.0.0.0 ", "0.0.0.0:6820"),
        ("api.example.org:7000", "api.example.org:7000"),
        ("::1", "[::1]:6820"),
        ("[fd00::5]:7000", "[fd00::5]:7000"),
    ],
)
def test_address(value, expected):
    assert read_address(value) == expected


@pytest.mark.parametrize(
    "value", [True, 80, ":6820", "a:70000", "a b", "-u root", "http://a:6820", "a\nb", ["a"], "[1]"]
)
def test_invalid_address_is_refused(value):
    with pytest.raises(InputError, match="slurm_rest_address"):
        read_address(value)


@pytest.mark.parametrize(
    ("config", "path", "parameters"),
    [
        ({}, OURS, f"jwt_key={OURS}"),
        (
            {"AuthAltParameters": {"jwt_key": "/etc/k", "disable_token_creation": True}},
            "/etc/k",
            "jwt_key=/etc/k,disable_token_creation",
        ),
        ({"AuthAltTypes": "auth/jwt", "AuthAltParameters": "jwks=/etc/j"}, OURS, f"jwks=/etc/j,jwt_key={OURS}"),
        ({"AuthAltTypes": "auth/jwt"}, "/var/lib/slurm/slurmctld/jwt_hs256.key", None),
        ({"AuthAltTypes": "auth/jwt", "StateSaveLocation": "/state/"}, "/state/jwt_hs256.key", None),
    ],
)
def test_sites_own_settings_and_key_stay(config, path, parameters):
    plan = planned({"n1": declared()}, {"slurm_rest": ["n1"]}, slurm_config=config)
    assert lines(plan, "AuthAltTypes") == ["AuthAltTypes=auth/jwt"]
    assert lines(plan, "AuthAltParameters") == ([f"AuthAltParameters={parameters}"] if parameters else [])
    assert controllers_key({"slurm_config": config}) == path


def test_jwt_is_not_configured_without_slurm_rest_hosts():
    assert not lines(planned({"n1": declared()}, {"slurm_rest": []}), "AuthAlt")


@pytest.mark.parametrize(("own", "expected"), [({}, "/etc/k"), ({"AuthAltParameters": "jwt_key=/db/k"}, "/db/k")])
def test_slurmdbd_reads_the_key_where_the_primary_does_unless_it_names_its_own(own, expected):
    hostvars = {"head": {"slurm_config": {"AuthAltParameters": "jwt_key=/etc/k"}}, "db": {}}
    conf = conf_in_cluster(own, "", hostvars, GROUPS, {"slurm_config": {}})
    assert {"AuthAltTypes=auth/jwt", f"AuthAltParameters=jwt_key={expected}"} <= set(conf["lines"])


def key_plan(files=(), **checksums):
    """A host without a checksum is unreachable. A host with an empty checksum has no key."""
    found = {name: READY._replace(jwt_keys={OURS: text} if text else {}) for name, text in checksums.items()}
    hostvars = {"head": {}, "spare": {}, "db": {}, "n1": declared()}
    surveys = {name: surveyed(MANAGED._replace(jwt_keys=[OURS]), own) for name, own in found.items()}
    spec = read_spec({"slurm_cluster_name": "lab", "slurm_files": list(files)}, Sources())
    hosts = read_hosts(hostvars, GROUPS, surveys)
    return make_plan(spec, hosts, Controller("", "", "", False), list(hostvars), found["head"])


def test_reinstalled_primary_gets_the_key_from_another_host():
    plan = key_plan(head="", spare="", db="a")
    assert (plan.jwt_key.holder, list(plan.jwt_key.lacking)) == ("db", ["head", "spare"])
    assert list(plan.unprepared) == ["head", "spare"]


def test_two_keys_are_refused():
    with pytest.raises(RefusedError, match=f"{OURS} on db and {OURS} on head differ"):
        key_plan(head="a", spare="a", db="b")


def test_no_key_is_created_while_a_possible_key_holder_is_unreachable():
    with pytest.raises(RefusedError, match="but db may have one"):
        key_plan(head="", spare="")
    assert list(key_plan(head="a", spare="").jwt_key.lacking) == ["spare"]


def test_key_of_slurm_files_is_the_one_that_is_installed():
    files = [{"name": OURS, "content": "x" * 32, "secret": True}]
    assert key_plan(files, head="", spare="", db="").jwt_key.file == OURS
