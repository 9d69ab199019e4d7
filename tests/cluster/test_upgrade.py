"""upgrade.yml on a busy cluster.

Between Debian's packages and copies of them, this shows the order and the way back, and no conversion.
With HPCOPS_SLURM_DEBS, the last test takes Debian's 24.11 to those.
"""

import re

import pytest

from ansible_collections.hpcops.cluster.plugins.plugin_utils._upgrade import stages
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.repeating import Repeated
from tests.cluster.harness.roots import DEBIAN_RELEASES
from tests.cluster.harness.running import FOR_BUDGETS
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.cluster.harness.upgrading import (
    Upgrading,
    copies_with_a_higher_version,
    higher_version,
    own_packages,
    release_before_own,
)
from tests.support.run import play
from tests.support.suites import IS_EXHAUSTIVE

on_newer_debian = pytest.mark.parametrize("release", [max(DEBIAN_RELEASES)], indirect=True)
on_older_debian = pytest.mark.parametrize("release", [min(DEBIAN_RELEASES)], indirect=True)

BUDGET = {
    "slurm_accounts": [{"name": "physics", "users": ["admin"], "budget": 5000}],
    # Prices that differ by partition are counted in billing units, of which a few seconds then use some minutes.
    "slurm_rates": {"currency": "USD", "cpu_hour": 0.501, "partitions": {"closed": {"cpu_hour": 0.07}}},
    "slurm_enforce_limits": True,
    "slurm_partitions": FOR_BUDGETS,
    "slurm_config": {"PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": "NONE"},
}
LEFT_BY_A_RUN = "ls -d /var/lib/hpcops/upgrade* /etc/slurm/.hpcops-[ul]* /etc/systemd/system/*/hpcops-upgrade.conf"


def with_copies(site, release):
    return Upgrading(site, copies_with_a_higher_version(release), higher_version(release))


def reserve(site):
    later = ("StartTime=now+30days", "Duration=60", "Nodes=n3", "Users=root")
    site.slurm("scontrol", "create", "reservation", "ReservationName=repair", *later)


def work(site):
    return {
        "jobs": site.slurm("squeue", "-h", "-O", "JobID,State,NodeList,RestartCnt").split(),
        "drains": site.slurm("sinfo", "-h", "-t", "drain", "-o", "%N %E"),
        "partitions": site.slurm("sinfo", "-h", "-o", "%R %a"),
        "reservations": re.findall(r"ReservationName=\S+| Nodes=\S+", site.slurm("scontrol", "show", "reservations")),
        "associations": site.slurm("sacctmgr", "-nP", "show", "assoc", "format=Account,User,GrpTRESMins"),
        "slurm.conf": site.file(site.primary).read_text(),
    }


def recorded(site, job):
    return site.slurm("sacct", "-X", "-nP", "-j", job, "-o", "State")


def finish_a_job(site, *options, script="true", user="root"):
    job = site.submit("--output=/dev/null", *options, script=script, user=user)
    wait_until(lambda: recorded(site, job) == "COMPLETED", lambda: site.slurm("squeue", "-t", "all"))
    return job


def spent(site):
    shown = site.slurm("sshare", "-nP", "-A", "physics", "-o", "GrpTRESRaw").splitlines()[0]
    return int(re.search(r"billing=(\d+)", shown).group(1))


def leftovers(site, *names):
    return "".join(site.hosts.attempt(name, "sh", "-c", LEFT_BY_A_RUN).stdout for name in names)


def last_start(site):
    """A reconfigure gives slurmctld a new process id, but does not start its unit again."""
    return site.slurm("systemctl", "show", "--property=InvocationID", "slurmctld")


def steps_of(played):
    titles = [stage.title for stage in (*stages.REHEARSAL, *stages.CORE, *stages.BATCHES, *stages.END, *stages.BACK)]
    return [name for name in re.findall(r"TASK \[hpcops.cluster.operation : (.*)\]", played.output) if name in titles]


def before_it_starts(site, unit, command):
    folder = site.hosts.root("ctl1") / f"etc/systemd/system/{unit}.service.d"
    folder.mkdir(exist_ok=True)
    (folder / "test.sh").write_text(command)
    (folder / "test.conf").write_text(f"[Service]\nExecStartPre=+/bin/sh /etc/systemd/system/{folder.name}/test.sh\n")
    site.slurm("systemctl", "daemon-reload")
    return folder / "test.sh"


@on_newer_debian
def test_busy_cluster_is_upgraded_in_order_and_a_node_that_was_off_later(running_site, release):
    site, upgrade = running_site, with_copies(running_site, release)
    reserve(site)
    before, controller = work(site), site.pid("ctl1", "slurmctld")
    offered = "echo 'deb [trusted=yes] file:/srv/upgrade ./' > /etc/apt/sources.list.d/new.list"
    site.slurm("sh", "-ec", f"{offered}; apt-get update; apt-get -y dist-upgrade", host="n1")
    assert not upgrade.has_new_packages("n1")

    checked = upgrade.run("--check").text
    assert "lost nothing (jobs: 2, drains: 1, reservations: 1)" in checked
    assert re.search(r"converted a copy of the database, with \d jobs, in [\d.]+ seconds, and lost nothing", checked)
    assert "A run would upgrade ctl1, then n[1-3]" in checked
    assert (site.pid("ctl1", "slurmctld"), leftovers(site, "ctl1", "n1")) == (controller, "")
    assert "rehearsal" not in site.slurm("mariadb", "-e", "SHOW DATABASES; SELECT db FROM mysql.db")

    site.hosts.power_off("n3")
    played = upgrade.run()
    assert [step.split(" on ")[0] for step in steps_of(played)] == [
        *("Rehearse the new slurmctld", "Rehearse the new slurmdbd", "Raise the timeouts", "Stop slurmdbd"),
        *("Convert the database", "Stop the primary controller", "Install the new release", "Start the new slurmdbd"),
        *("Start the new slurmctld", *["Install the new release, and restart slurmd"] * 2),
        "Restore the timeouts",
        *("Confirm that jobs, drains, reservations and usage are as they were", "Remove the packages and copies"),
    ]
    assert "Not reached, or left out: n3." in played.text
    assert (site.hosts.base / "backups").is_dir()
    assert all(upgrade.has_new_packages("ctl1", daemon) for daemon in ("slurmctld", "slurmdbd"))
    assert all(map(upgrade.has_new_packages, ("n1", "n2")))
    assert (work(site), upgrade.timeout(), leftovers(site, "ctl1", "n1")) == (before, 300, "")
    assert "slurmd" in site.slurm("apt-mark", "showhold", host="n1").split()

    site.hosts.power_on("n3")
    controller = site.pid("ctl1", "slurmdbd")
    assert "Stop slurmdbd" not in steps_of(upgrade.run())
    assert upgrade.has_new_packages("n3")
    assert (site.pid("ctl1", "slurmdbd"), upgrade.timeout()) == (controller, 300)

    site.run(groups={"slurm_rest": ["n3"]})
    assert upgrade.has_new_packages("n3", "slurmrestd")
    assert "slurmrestd" in site.slurm("apt-mark", "showhold", host="n3").split()


@on_newer_debian
def test_failed_conversion_ends_on_the_old_release_with_its_data(running_site, release):
    site, upgrade = running_site, with_copies(running_site, release)
    ended = finish_a_job(site, "--nodelist=n3")
    before, started = work(site), last_start(site)

    # The real slurmdbd then refuses the database. A job ends while it is away.
    damage = "DELETE FROM lab_job_table; UPDATE convert_version_table SET version=1; CREATE TABLE half_done (a int)"
    meanwhile = "env -u SLURM_CONF sbatch --wait --nodelist=n3 --output=/dev/null --wrap=true"
    meanwhile += "; env -u SLURM_CONF scontrol show config > /tmp/config"
    before_it_starts(site, "hpcops-slurmdbd-conversion", f"mariadb slurm_acct_db -e '{damage}'; {meanwhile}")
    failed = upgrade.run(succeeds=False).text
    assert re.search(rf"did not convert the database.*too old.*The cluster is back on Slurm {release}", failed)
    assert (work(site), last_start(site), leftovers(site, "ctl1")) == (before, started, "")
    # Slurm's default for this cluster is 20,012 records.
    assert int(re.search(r"MaxDBDMsgs += (\d+)", site.slurm("cat", "/tmp/config")).group(1)) > 100_000
    assert not upgrade.has_new_packages("ctl1", "slurmdbd")
    assert recorded(site, ended) == "COMPLETED"
    wait_until(lambda: recorded(site, int(ended) + 1) == "COMPLETED", "the record that slurmctld had queued")
    assert "half_done" not in site.slurm("mariadb", "slurm_acct_db", "-e", "SHOW TABLES")


@on_newer_debian
@pytest.mark.suite("test-all")
def test_failed_controller_goes_back_unless_it_has_run(running_site, release):
    site, upgrade = running_site, with_copies(running_site, release)
    ended, before = finish_a_job(site, "--nodelist=n3"), work(site)
    is_new = f"dpkg-query -W slurmctld | grep -qF {upgrade.version}"
    hook = before_it_starts(site, "slurmctld", f"! {is_new}")
    assert f"The cluster is back on Slurm {release}" in upgrade.run(succeeds=False).text
    assert not any(upgrade.has_new_packages("ctl1", daemon) for daemon in ("slurmctld", "slurmdbd"))
    assert (work(site), upgrade.timeout(), recorded(site, ended)) == (before, 300, "COMPLETED")

    # The progress does not know that it has started. Its state does.
    hook.write_text("touch /tmp/starting; sleep 1")
    upgrade.run_and_kill("Start the new slurmctld", once=(site.hosts.root("ctl1") / "tmp/starting").exists)
    site.wait_for_job(site.job, "RUNNING")
    assert '"start_primary"' not in site.file("ctl1", ".hpcops-upgrade.json").read_text()
    later = site.submit("--hold")
    site.slurm("systemctl", "stop", "slurmctld")
    hook.write_text("false")
    assert "The new release is in use, so there is no rollback" in upgrade.run(succeeds=False).text
    hook.write_text("")
    upgrade.run()
    assert [site.job_state(job) for job in (site.job, later)] == ["RUNNING", "PENDING"]


@on_newer_debian
@pytest.mark.suite("test-all")
def test_rollback_never_discards_the_records_of_another_cluster(running_site, release):
    site, upgrade = running_site, with_copies(running_site, release)
    site.slurm("sacctmgr", "-i", "add", "cluster", "other")
    is_new = f"dpkg-query -W slurmctld | grep -qF {upgrade.version}"
    hook = before_it_starts(site, "slurmctld", f"! {is_new}")
    assert f"The cluster is back on Slurm {release}" in upgrade.run(succeeds=False).text

    hook.write_text(f"{is_new} || exit 0; sacctmgr -i add account theirs cluster=other; false")
    failed = upgrade.run(succeeds=False).text
    assert re.search("has records of other, which a rollback would discard.*there is no rollback", failed)
    hook.write_text("")
    upgrade.run()
    assert "theirs" in site.slurm("sacctmgr", "-nP", "show", "assoc", "cluster=other", "format=Account")
    assert (site.job_state(site.job), upgrade.has_new_packages("ctl1", "slurmctld")) == ("RUNNING", True)


@on_newer_debian
@pytest.mark.suite("test-all")
def test_package_with_a_conflict_is_refused_and_one_with_another_user_works(running_site, release):
    site, upgrade = running_site, with_copies(running_site, release)
    started = last_start(site)
    upgrade.change_package("ctl1", "slurmctld", "install -D /dev/null usr/bin/pgrep")
    assert "/usr/bin/pgrep, which belongs to procps" in upgrade.run(succeeds=False).text
    assert (last_start(site), leftovers(site, "ctl1")) == (started, "")

    unit = "usr/lib/systemd/system/slurmctld.service"
    other_user = f"sed -i -e /^User=/d -e /^Group=/d -e '/^.Service.$/a User=daemon' {unit}"
    upgrade.change_package("ctl1", "slurmctld", f"rm usr/bin/pgrep; {other_user}")
    upgrade.run()
    assert "User=daemon" in site.slurm("cat", f"/{unit}")
    assert site.slurm("ps", "-o", "user=", "-C", "slurmctld").split()[0] == "slurm"
    assert site.job_state(site.job) == "RUNNING"


@on_older_debian
def test_refusals_change_nothing_and_killed_runs_are_completed(running_site, release):
    site, upgrade = running_site, with_copies(running_site, release)
    before = work(site)
    assert "Go through 23.11 first" in upgrade.run(upgrade_version="24.11", succeeds=False).text
    (site.hosts.root("n2") / "srv/upgrade/slurmd.deb").rename(site.hosts.root("n2") / "srv/away")
    refused = upgrade.run(succeeds=False).text
    assert re.search(r"Nothing was changed. n2: .*slurmd.deb", refused)
    assert leftovers(site, "ctl1", "n1", "n2") == ""
    (site.hosts.root("n2") / "srv/away").rename(site.hosts.root("n2") / "srv/upgrade/slurmd.deb")

    every = (*stages.REHEARSAL, *stages.CORE, *stages.AFTER_CORE, stages.BATCHES[0], *stages.END)
    chosen = [stage.key for stage in every] if IS_EXHAUSTIVE else ["convert", "install"]
    for stage in (stage for stage in every if stage.key in chosen and stage.on != "backups"):
        upgrade.run_and_kill(stage.title)
        if stage.key == "convert":
            assert "The upgrade to Slurm 22.05.99 is not finished" in site.run(succeeds=False).text
            backups = sorted((site.hosts.base / "backups").iterdir())
            assert "22.05.99 is not finished" in play("backup.yml", site.inventory(backup_keep=1), succeeds=False).text
            assert sorted((site.hosts.base / "backups").iterdir()) == backups
            # The old slurmdbd must not start on the converted database.
            site.hosts.power_off("ctl1")
            site.hosts.power_on("ctl1")
            site.wait_for_job(site.job, "RUNNING")
            site.slurm("scontrol", "update", "PartitionName=closed", "State=DOWN")
            assert site.pid("ctl1", "slurmdbd") == "0"
        if stage.key == "nodes":
            assert upgrade.timeout() == 3600
    upgrade.run()
    assert upgrade.has_new_packages("ctl1", "slurmctld")
    assert all(map(upgrade.has_new_packages, ("n1", "n2", "n3")))
    assert (work(site), upgrade.timeout(), leftovers(site, "ctl1", "n1")) == (before, 300, "")


@pytest.mark.suite("test-all")
@pytest.mark.parametrize("database", ["ctl1", "db1"])
def test_debians_slurm_goes_to_the_users_own(release, database):
    old = release_before_own(release)
    controllers = ["ctl1"] if database == "ctl1" else ["ctl1", "ctl2"]
    with Hosts(old, dict.fromkeys([*controllers, database, "n1", "n2", "n3", "login1"]), preinstalled=True) as hosts:
        groups = {"slurm_controller": controllers, "slurm_database": [database], "slurm_login": ["login1"]}
        site = Site(
            hosts,
            {**groups, "slurm_compute": ["n1", "n2", "n3"], "slurm_rest": ["login1"]},
            slurm_partitions=[{"name": "main", "Nodes": "ALL", "Default": True}, {"name": "closed", "Nodes": "n1"}],
            slurm_config={"SlurmdParameters": "config_overrides"},
            slurm_hardware={"sockets": 1, "cores_per_socket": 2, "threads_per_core": 1, "memory_mb": 2000},
            slurm_configless=database != "ctl1",
        )
        site.change(**BUDGET)
        if controllers[1:]:
            hosts.share("/var/lib/slurm/slurmctld", controllers)
        site.run()
        ended = finish_a_job(site, "--time=1", script="sleep 3", user="admin")
        until_told = "until [ -e /tmp/end ]; do sleep 1; done; srun true"
        running = site.submit("--nodelist=n1", "--no-requeue", "--time=60", script=until_told, user="admin")
        site.wait_for_job(running, "RUNNING")
        site.slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")
        site.slurm("scontrol", "update", "PartitionName=closed", "State=DOWN")
        site.submit("--partition=closed", "--time=5", user="admin")
        reserve(site)
        before, spent_before = work(site), spent(site)
        upgrade = Upgrading(site, own_packages(release, old), release)

        site.file("ctl1", "plugstack.conf").write_text("optional /opt/x11.so\n")
        # Debian's slurmctld cancels every job when it is removed with this file in place.
        site.slurm("touch", "/run/slurmctld.pid")
        if database != "ctl1":
            hook = before_it_starts(site, "slurmctld", f"! slurmctld -V | grep -F {release}")
            assert f"The cluster is back on Slurm {old}" in upgrade.run(succeeds=False).text
            assert (work(site), recorded(site, ended)) == (before, "COMPLETED")
            hook.write_text("")

        with Repeated(site, "n3", "sbatch --test-only --time=1 --wrap=true") as submissions:
            played = upgrade.run("--limit=!n3")
        print(played.output.rpartition("Report what was found")[2], submissions)

        assert "The SPANK plugin /opt/x11.so must be built anew" in played.text
        assert work(site) == before
        assert spent(site) >= spent_before
        assert site.slurm("sinfo", "-h", "-N", "-p", "main", "-o", "%v").split()[0].startswith(release)
        assert all(upgrade.has_new_packages(name, "slurmctld") for name in controllers)
        assert upgrade.has_new_packages("login1", "slurmrestd")
        assert f"n3: it has Slurm {old}, and the controller has {release}" in site.run().text
        report = play("report.yml", site.inventory(report_dir=str(hosts.base / "report"))).text
        assert f"Mixed releases: 1 node with Slurm {old}" in report

        upgrade.run()
        assert upgrade.has_new_packages("n3")
        assert site.run().changed == 0
        site.slurm("touch", "/tmp/end", host="n1")
        wait_until(lambda: recorded(site, running) == "COMPLETED", lambda: recorded(site, running))
        assert recorded(site, ended) == "COMPLETED"
        assert spent_before > 0
        assert "slurm-wlm-basic-plugins" in site.slurm("apt-get", "-y", "purge", "~c")
        site.slurm("ls", "/etc/slurm/slurm.conf", "/var/lib/slurm/slurmctld/job_state")
        assert site.slurm("systemctl", "is-enabled", "slurmctld") == "enabled"
