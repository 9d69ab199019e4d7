"""What a run prints under Ansible's default display, on a cluster of three hosts."""

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.site import Site
from tests.cluster.harness.upgrading import Upgrading, copies_with_a_higher_version
from tests.support.planning import hardware
from tests.support.run import play

# The project's ansible.cfg changes these two settings.
DEFAULT_DISPLAY = {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
PARTITION = {"name": "main", "Nodes": "ALL", "Default": True, "DefaultTime": "60"}

pytestmark = pytest.mark.parametrize("release", ["24.11"], indirect=True)


@pytest.fixture(scope="module")
def site(release):
    with Hosts(release, ["ctl1", "n1", "n2"], preinstalled=True) as hosts:
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2"]},
            slurm_config={"SlurmdParameters": "config_overrides"},
            slurm_hardware=hardware(),
            slurm_partitions=[PARTITION],
            slurm_accounts=[{"name": "physics", "users": ["admin"], "budget": 100}],
            slurm_rates={"cpu_hour": 0.02},
            slurm_enforce_limits=True,
            slurm_usage_store="/var/tmp/usage",
            backup_dir=str(hosts.base / "backups"),
        )
        site.change(slurm_config={"PriorityDecayHalfLife": "0", "PriorityUsageResetPeriod": "NONE"})
        site.run()
        yield site


def printed(site, playbook, *options):
    """The run's non-empty lines, and those of its summary."""
    output = play(f"hpcops.cluster.{playbook}", site.inventory(), *options, env=DEFAULT_DISPLAY).output
    lines = [line for line in output[output.index("PLAY [") :].splitlines() if line.strip()]
    print(output)
    return lines, "\n".join(lines[lines.index("SUMMARY") + 1 :]).partition("\nok: ")[0]


def test_unchanged_run_prints_at_most_40_lines(site):
    lines, summary = printed(site, "site", "--diff")
    assert len(lines) <= 40
    assert summary.endswith("Changed: nothing\nLeft: nothing\nNext: nothing")
    assert not [line for line in lines if line.startswith("skipping")]


def test_one_setting_prints_at_most_90_lines(site):
    site.change(slurm_partitions=[{**PARTITION, "MaxTime": "2-00:00:00"}])
    assert "Would change:" in printed(site, "site", "--check")[1]
    lines, summary = printed(site, "site", "--diff")
    assert len(lines) <= 90
    assert "partition main MaxTime: (unset) -> 2-00:00:00" in summary
    assert "  - ctl1,n[1-2]: write slurm.conf\n  - ctl1: reconfigure\n" in summary


@pytest.mark.parametrize(
    ("playbook", "variables", "said"),
    [
        ("budget", "budget_account=physics budget_amount=100", "physics has a budget of 100.00"),
        ("drain", "drain_nodes=n1 drain_state=resumed", "Changed: nothing"),
        ("backup", "", "Changed: localhost: write the backup lab-"),
        ("close", "close_period=last-month", "For its statements, run report.yml"),
    ],
)
def test_short_playbook_ends_with_a_summary(site, playbook, variables, said):
    lines, summary = printed(site, playbook, "-e", variables or "{}")
    assert len(lines) <= 40
    assert said in summary


def test_repeated_rolling_update_and_upgrade_print_little(site, release):
    update = ("-e", "maintenance_name=k maintenance_check_command=true maintenance_max_nodes=2")
    assert "Changed: n[1-2]: update the node" in printed(site, "maintain", *update)[1]
    lines, summary = printed(site, "maintain", *update)
    assert (len(lines) <= 40, "Changed: nothing" in summary) == (True, True)

    Upgrading(site, copies_with_a_higher_version(release), f"{release}.99")
    lines, summary = printed(site, "upgrade")
    stages = ["Check the cluster", "Rehearse", "convert the database", "Upgrade the controllers", "Upgrade the nodes"]
    plays = "\n".join(line for line in lines if line.startswith("PLAY ["))
    assert sorted(stages, key=plays.index) == stages
    assert "Next: Run site.yml" in summary
    lines, summary = printed(site, "upgrade")
    assert (len(lines) <= 40, "Changed: nothing" in summary) == (True, True)
