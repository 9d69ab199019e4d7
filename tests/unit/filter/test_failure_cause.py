import pytest

from ansible_collections.hpcops.cluster.plugins.filter._failure_cause import failure_cause

RESULT = {"msg": "token=1234", "stdout": "checking", "stderr": "first\nscratch is full\n", "rc": 3}


@pytest.mark.parametrize(
    ("cause", "result", "reason"),
    [
        ("output", RESULT, "health check failed: scratch is full"),
        ("output", {"rc": 3}, "health check failed: exit status 3"),
        ("message", {"msg": "lost hardware"}, "lost hardware"),
        ("message", {}, 'task "Check" failed'),
        ("reboot", RESULT, "did not come back from its reboot within maintenance_reboot_timeout"),
    ],
)
def test_own_task_says_what_may_be_shown(cause, result, reason):
    assert failure_cause(result, {"name": "Check", "vars": {"__maintenance_cause": cause}}) == reason


@pytest.mark.parametrize("name", ["Reboot", "Discover the hardware", "Run the site's check"])
def test_sites_task_gives_only_its_name_even_if_that_is_one_of_ours(name):
    assert failure_cause(RESULT, {"name": name, "vars": {}}) == f'task "{name}" failed'
