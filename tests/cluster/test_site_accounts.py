"""site.yml rehearses a change of accounts, QOS or budgets against the jobs and reservations, on whole hosts."""

import pytest

from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import PARTITIONS, assert_nothing_is_lost, entry_in, refused, setting
from tests.support.run import play

PHYSICS = {"name": "physics", "users": ["admin"], "qos": ["normal", "long"]}
QOS = [{"name": "long", "priority": 10}]

pytestmark = on_one_release


@pytest.fixture
def site(running_site):
    partitions = [{**partition, "DefaultTime": "60"} for partition in PARTITIONS]
    running_site.change(slurm_accounts=[PHYSICS, {"name": "guests"}], slurm_qos=QOS, slurm_partitions=partitions)
    yield running_site
    assert_nothing_is_lost(running_site)


def test_change_of_accounts_that_would_strand_a_job_or_purge_a_reservation_is_refused(site):
    assert "Set slurm_enforce_limits to true" in refused(site)
    site.change(slurm_enforce_limits=True, slurm_accounts_purge=True)
    assert "PriorityWeightQOS: (unset) -> 10000" in site.run().text
    job = site.submit("--qos=long", "--begin=now+1day", user="admin")
    site.slurm(
        "scontrol",
        "create",
        "ReservationName=visit",
        "StartTime=now+9days",
        "Duration=9",
        "Nodes=n3",
        "Accounts=guests",
    )

    for options in (["--tags=accounts"], ["--check"]):
        text = refused(site, *options, slurm_accounts=[{**PHYSICS, "qos": ["normal"]}])
        assert "the change loses the reservation visit" in text
        assert f"the pending job {job} (admin: InvalidQOS) could start before the change" in text
        assert text.count("to slurm_allow") == text.count("Nothing was changed")
    assert "long" in site.slurm("sacctmgr", "-nP", "show", "assoc", "account=physics", "format=QOS")

    shown = site.run("--check", "--tags=accounts", slurm_qos=[{"name": "long", "priority": 0}]).text
    assert f"{job} (admin, priority 1000" in shown
    assert "Before" in shown

    site.slurm("sacctmgr", "-i", "delete", "account", "guests")
    site.change(slurm_accounts=[PHYSICS])
    text = refused(site, slurm_config={"KillWait": 61})
    assert "the change loses the reservation visit" in text
    assert "ReservationName=visit" in site.slurm("scontrol", "show", "reservations")
    site.run(slurm_config={"KillWait": 61}, slurm_allow=entry_in(text))
    assert setting(site, "KillWait") == "61"


def test_lower_budget_lists_the_jobs_that_it_holds(site):
    site.change(slurm_enforce_limits=True, slurm_rates={"cpu_hour": 1})
    site.change(slurm_config={"PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": "NONE"})
    site.run(slurm_accounts=[{**PHYSICS, "budget": 1000}])
    job = site.submit("--time=10:00:00", "--begin=now+1day", user="admin")
    text = site.run("--tags=accounts", slurm_accounts=[{**PHYSICS, "budget": 5}]).text
    assert f"The new limits hold the pending job {job} (admin: AssocGrpCPUMinutesLimit)." in text
    site.run("--tags=accounts", slurm_accounts=[{**PHYSICS, "budget": 1000}])
    text = play("playbooks/budget.yml", site.inventory(), "-e", "budget_account=physics budget_amount=4").text
    assert f"The new limits hold the pending job {job} " in text
