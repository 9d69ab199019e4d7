"""A cluster's life on real Slurm, from bare hosts to a report. This is the real-Slurm part of `make test`.

Everything runs as it does for a user: each playbook is a new ansible-playbook process, and neither it nor the hosts
load the start-up file that makes the other tests faster.
"""

import json

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import config_files, setting
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.run import play_plainly

pytestmark = [on_one_release, pytest.mark.suite("test")]

MAIN, LONG = {"name": "main", "Nodes": "ALL", "Default": True}, {"name": "long", "Nodes": "n2"}
PASSWORD = "the database's password"


class PlainSite(Site):
    def __init__(self, hosts, folder):
        super().__init__(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2"]},
            slurm_partitions=[MAIN, LONG],
            slurm_accounts=[{"name": "physics", "users": ["admin"]}],
            # One CPU for one second costs 1.00.
            slurm_rates={"currency": "EUR", "cpu_hour": 3600},
            slurmdbd_password=PASSWORD,
            backup_dir=str(folder / "backups"),
            report_dir=str(folder / "report"),
        )
        self.folder = folder

    def play(self, name, *options, succeeds=True, **variables):
        temporary = self.folder / "ansible-tmp"
        env = {"ANSIBLE_LOCAL_TEMP": str(temporary)}
        played = play_plainly(
            f"hpcops.cluster.{name}", self.inventory(**variables), *options, succeeds=succeeds, env=env
        )
        # A run keeps its plan, its secrets and pieces of backups there.
        assert list(temporary.iterdir()) == []
        assert PASSWORD not in played.text
        return played

    def recorded(self, job, fields):
        return self.slurm("sacct", "--allusers", "-XnP", "--jobs", job, "--format", fields)

    def accounts(self):
        return self.slurm("sacctmgr", "-nP", "show", "account", "format=Account").split()


def test_install_job_change_refusal_backup_restore_and_report(release, tmp_path):
    with Hosts(release, ["ctl1", "n1", "n2"], quick_start=False) as hosts:
        assert hosts.attempt("n1", "python3", "-c", "import quick_start").returncode != 0
        site = PlainSite(hosts, tmp_path)

        install(site)
        finished = run_a_job(site)
        running = site.submit("--partition=long", "--job-name=week-long", "--no-requeue", "--mem=10", user="admin")
        site.wait_for_job(running, "RUNNING")
        change_a_setting(site)
        have_a_harmful_change_refused(site, running)
        back_up_and_restore(site, finished)
        report(site, finished, running)

        assert site.job_state(running) == "RUNNING"
        assert hosts.run("n2", "pgrep", "--count", "--uid=admin", "--full", "^sleep 7200") == "1\n"


def install(site):
    assert site.hosts.attempt("ctl1", "which", "slurmctld").returncode != 0 or site.hosts.prefix
    assert "A trial slurmctld started" in site.play("site").text
    assert site.slurm("sinfo", "-h", "-p", "main", "-o", "%N %T") == "n[1-2] idle"
    assert site.accounts() == ["physics", "root"]


def run_a_job(site):
    job = site.submit("--nodes=2", "--output=/tmp/hosts", script="srun hostname; sleep 2", user="admin")
    wait_until(lambda: site.recorded(job, "Account,State") == "physics|COMPLETED", lambda: site.recorded(job, "State"))
    assert sorted((site.hosts.root("n1") / "tmp/hosts").read_text().split()) == ["n1", "n2"]
    return job


def change_a_setting(site):
    site.change(slurm_config={"KillWait": 61})
    played = site.play("site")
    assert "Action: reconfigure. Why: KillWait changes." in played.text
    assert "A rehearsal lost nothing (jobs: 1," in played.text
    assert setting(site, "KillWait") == "61"


def have_a_harmful_change_refused(site, running):
    before = config_files(site), site.pid("ctl1", "slurmctld")
    played = site.play("site", succeeds=False, slurm_partitions=[MAIN])
    assert f"the change loses the job {running} (admin, running)" in played.text
    assert (config_files(site), site.pid("ctl1", "slurmctld")) == before


def back_up_and_restore(site, finished):
    held = site.submit("--hold", user="admin")
    assert "Jobs: 1 running, 1 waiting." in site.play("backup").text
    site.slurm("sacctmgr", "--immediate", "add", "account", "later")
    state_folder = setting(site, "StateSaveLocation")
    site.slurm("systemctl", "kill", "--signal=KILL", "slurmctld")
    site.slurm("find", state_folder, "-mindepth", "1", "-delete")

    site.play("restore", "--extra-vars=restore_confirm=lab")

    assert site.job_state(held) == "PENDING"
    assert site.accounts() == ["physics", "root"]
    assert site.recorded(finished, "State") == "COMPLETED"


def report(site, finished, running):
    site.play("report")
    (cluster,) = json.loads((site.folder / "report/report.json").read_text())["clusters"]
    assert [str(job["id"]) for job in cluster["slurm"]["running_jobs"]] == [running]
    assert "week-long" in (site.folder / "report/report.html").read_text()
    (account,) = cluster["usage"]["accounts"]
    assert (account["account"], account["jobs"]) == ("physics", 2)
    # The running job has gone on using CPU time since the report.
    finished_seconds, running_seconds = (int(site.recorded(job, "CPUTimeRaw")) for job in (finished, running))
    assert 0 < finished_seconds < float(account["charge"]) <= finished_seconds + running_seconds
