import json
import re

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.planning import declared, lines, planned, texts

HOSTS = {"c1": declared(), "g1.example.org": declared(gres=[{"name": "gpu", "type": "a100", "count": 2}])}


def plan_of(typed, **variables):
    return planned(HOSTS, {"gpu": ["g1.example.org"]}, slurm_health_check=yaml.safe_load(typed), **variables)


def settings_of(typed, **variables):
    return json.loads(texts(plan_of(typed, **variables))["hpcops-health-check.json"])


@pytest.mark.parametrize("typed", ["true", "'yes'", "'True'", "{}", "{mounts: , commands: [], groups: }"])
def test_true_alone_checks_memory_and_gpus(typed):
    assert lines(plan_of(typed), "HealthCheck") == [
        "HealthCheckInterval=300",
        "HealthCheckNodeState=ANY,CYCLE",
        "HealthCheckProgram=/etc/slurm/hpcops-health-check",
    ]
    gpus = {"nodes": "g1", "gpu_files": ["/dev/nvidia0", "/dev/nvidia1"]}
    assert settings_of(typed) == {"timeout": 20, "memory_percent": 100, "checks": [{}, gpus]}


@pytest.mark.parametrize("typed", ["false", "'no'", "null", "''"])
def test_off_leaves_the_sites_own_program(typed):
    plan = plan_of(typed, slurm_config={"HealthCheckProgram": "/usr/sbin/nhc"})
    assert lines(plan, "HealthCheck") == ["HealthCheckProgram=/usr/sbin/nhc"]
    assert not [name for name in texts(plan) if "health" in name]


@pytest.mark.parametrize(
    "typed",
    [
        "{mounts: [/home, /data], min_free_mb: {/tmp: 500}, commands: [a b]}",
        "{Mounts: [/home/, //data, /home], min-free-mb: {/tmp/: '500'}, commands: a b}",
        "{mounts: '/home, /data', min_free_mb: {/tmp: 500.0}, commands: [\"a b\\r\\n\"]}",
        "{mounts: /home /data, min_free_mb: {/tmp: 500}, commands: [a b]}",
    ],
)
def test_accepted_forms_of_the_variable(typed):
    expected = {"mounts": ["/home", "/data"], "min_free_mb": {"/tmp": 500}, "commands": ["a b"]}
    assert settings_of(typed)["checks"][0] == expected


def test_groups_and_hosts_become_their_nodes():
    typed = "{groups: {gpu: {mounts: [/data]}, c1: {commands: [x]}, slurm_controller: }}"
    assert settings_of(typed)["checks"][1:3] == [
        {"nodes": "g1", "mounts": ["/data"]},
        {"nodes": "c1", "commands": ["x"]},
    ]
    assert "slurm_controller, which has no host of slurm_compute" in " ".join(plan_of(typed).warnings)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("/usr/sbin/nhc", "such as NHC, belongs in HealthCheckProgram in slurm_config"),
        ("[/home]", "slurm_health_check is ['/home']. Give true"),
        ("{mount: [/home]}", "has the key mount. Did you mean mounts?"),
        ("{interval: 5m}", "slurm_health_check.interval is '5m'"),
        ("{interval: 0}", "slurm_health_check.interval is 0"),
        ("{interval: true}", "slurm_health_check.interval is True"),
        ("{interval: 86400}", "from 1 to 65533"),
        ("{timeout: 60}", "slurm_health_check.timeout is 60"),
        ("{mounts: [home]}", "slurm_health_check.mounts has 'home'"),
        ("{mounts: ['/data*']}", "slurm_health_check.mounts has '/data*'"),
        ("{mounts: [/a /b]}", "slurm_health_check.mounts has '/a /b'"),
        ("{mounts: 'server:/home'}", "slurm_health_check.mounts has 'server:/home'"),
        ("{mounts: {/home: nfs}}", "slurm_health_check.mounts is {"),
        ("{min_free_mb: 100}", "slurm_health_check.min_free_mb is 100"),
        ("{min_free_mb: {/tmp: 10G}}", "min_free_mb of /tmp is '10G'"),
        ("{min_free_mb: {/tmp: 1, /tmp/: 2}}", "has /tmp twice"),
        ("{commands: [true]}", "commands has True, which is not a command line"),
        ("{commands: [echo a: b]}", "Put each command in quotes"),
        (f"{{commands: {list(map(str, range(51)))}}}", "at most 50"),
        ("{groups: [gpu]}", "slurm_health_check.groups is ['gpu']"),
        ("{groups: {gpus: {}}}", "not a group or host of the inventory. Did you mean gpu?"),
        ("{groups: {gpu: {interval: 5}}}", "slurm_health_check.groups.gpu has the key interval"),
    ],
)
def test_mistakes_are_reported(typed, said):
    with pytest.raises(InputError, match=re.escape(said)):
        plan_of(typed)


@pytest.mark.parametrize(
    ("typed", "config", "said"),
    [
        ("true", {"HealthCheckProgram": "/usr/sbin/nhc"}, "/usr/sbin/nhc. Slurm runs only one"),
        ("true", {"HealthCheckInterval": 0}, "turns the check off"),
        ("{interval: 90}", {"HealthCheckInterval": 120}, "sets HealthCheckInterval to 90, and slurm_config to 120"),
    ],
)
def test_slurm_config_may_not_contradict_the_variable(typed, config, said):
    with pytest.raises(InputError, match=said):
        plan_of(typed, slurm_config=config)


def test_slurm_config_may_set_when_the_check_runs():
    plan = plan_of("true", slurm_config={"HealthCheckInterval": 120, "HealthCheckNodeState": "NONDRAINED_IDLE"})
    assert lines(plan, "HealthCheck")[:2] == ["HealthCheckInterval=120", "HealthCheckNodeState=NONDRAINED_IDLE"]
    assert "does not check a drained node again" in " ".join(plan.warnings)


@pytest.mark.parametrize(
    ("config", "percent"),
    [({"SlurmdParameters": "config_overrides"}, 0), ({"SlurmctldParameters": "node_reg_mem_percent=97.5"}, 97.5)],
)
def test_memory_may_be_as_low_as_slurm_lets_it_be(config, percent):
    assert settings_of("true", slurm_config=config)["memory_percent"] == percent


def test_gpus_that_slurmd_detects_have_a_pattern():
    plan = planned(
        {"a1": {}},
        slurm_nodes=[{"name": "a[1-2]", "CPUs": 8, "RealMemory": 1000, "Gres": "gpu:2"}],
        slurm_gres_config=[{"AutoDetect": "rsmi"}],
        slurm_health_check=True,
    )
    parts = json.loads(texts(plan)["hpcops-health-check.json"])["checks"]
    assert parts[1:] == [{"nodes": "a[1-2]", "gpu_pattern": "/dev/dri/renderD*"}]
    assert "a2 is not in slurm_compute, and gets no health check" in " ".join(plan.warnings)
