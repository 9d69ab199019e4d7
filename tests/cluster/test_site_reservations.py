"""site.yml with reservations and with tags, on whole hosts."""

import re

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_oldest_release, on_one_release
from tests.cluster.harness.site import Site

WINDOW = {
    "name": "cooling",
    "node_groups": ["rack1"],
    "start": "now+1day",
    "duration": "4 hours",
    "users": "root",
    "flags": ["MAINT", "IGNORE_JOBS"],
}


def reservations(site):
    return dict(re.findall(r"ReservationName=(\S+) .*? Nodes=(\S+)", site.slurm("scontrol", "-o", "show", "res")))


def accounts(site):
    return site.slurm("sacctmgr", "-nP", "show", "accounts", "format=Account").split()


@on_one_release
def test_each_tag_does_its_half_and_reservations_follow_the_list(running_site):
    site = running_site
    site.slurm("scontrol", "create", "Reservation=own", "Nodes=n3", "StartTime=now+9days", "Duration=60", "Users=root")
    site.groups["rack1"] = ["ctl1", "n1", "n2"]
    course = {"name": "course", "licenses": "matlab:2", "start": "2036-03-03", "duration": "2d", "accounts": "physics"}
    site.change(
        slurm_config={"Licenses": "matlab:4"},
        slurm_accounts=[{"name": "physics", "users": ["admin"]}],
        slurm_reservations=[WINDOW, course],
    )
    conf, pid = site.file("ctl1").read_text(), site.pid("ctl1", "slurmctld")

    # The licence comes with the configuration, which this tag leaves out.
    refused = site.run("--tags=accounts", succeeds=False).text
    assert "Nothing was changed." in refused
    assert "needs 2 of the licence matlab, and Slurm has 0" in refused
    preview = site.run("--check", "--diff").text
    assert f"overlaps 1 running job: {site.job} (admin, on n1, no time limit)" in preview
    assert "+nodes: n[1-2]" in preview
    assert "+licenses: matlab:2" in preview
    assert (accounts(site), reservations(site)) == (["root"], {"own": "n3"})

    site.run("--tags=accounts", slurm_reservations=[WINDOW])
    assert (accounts(site), reservations(site)) == (["physics", "root"], {"own": "n3", "cooling": "n[1-2]"})
    assert (site.file("ctl1").read_text(), site.pid("ctl1", "slurmctld")) == (conf, pid)

    site.change(slurm_accounts=[{"name": "physics", "users": ["admin"]}, {"name": "biology"}])
    partitions = [*site.variables["slurm_partitions"], {"name": "slow", "Nodes": "n3", "QOS": "long"}]
    refused = site.run("--tags=config", slurm_partitions=partitions, slurm_qos=["long"], succeeds=False).text
    assert re.search(r"Nothing was changed\. [^.]*\blong\b", refused), refused
    site.run("--tags=config")
    assert "LicenseName=matlab Total=4 " in site.slurm("scontrol", "-o", "show", "licenses")
    assert (accounts(site), reservations(site).keys()) == (["physics", "root"], {"own", "cooling"})

    # One run changes slurm.conf, drops one reservation and adds another.
    site.change(slurm_config={"KillWait": 61}, slurm_reservations=[course])
    site.run()
    assert (accounts(site), reservations(site).keys()) == (["biology", "physics", "root"], {"own", "course"})
    assert site.run("--skip-tags=config").changed == 0
    del site.variables["slurm_reservations"]
    site.run("--tags=accounts")
    assert reservations(site) == {"own": "n3"}
    assert not list(site.file("ctl1", "").glob(".hpcops-[lr]*"))
    assert site.job_state(site.job) == "RUNNING"


@on_oldest_release
def test_reservations_come_with_the_installation_of_a_cluster_without_slurmdbd(release):
    with Hosts(release, ["ctl1"]) as hosts:
        groups = {"slurm_controller": ["ctl1"], "slurm_compute": ["ctl1"], "rack1": ["ctl1"]}
        site = Site(hosts, groups, slurm_reservations=[{**WINDOW, "users": ["root", "slurm"]}])
        assert "Run site.yml without tags first" in site.run("--tags=accounts", succeeds=False).text
        wrong = site.run(slurm_reservations=[{**WINDOW, "nodes": "n9"}], succeeds=False).text
        assert "n9 is not among Slurm's nodes" in wrong
        assert "+nodes: ctl1" in site.run("--check", "--diff").text
        assert not site.file("ctl1", "").exists()
        site.run()
        assert reservations(site) == {"cooling": "ctl1"}
        assert site.run().changed == 0
