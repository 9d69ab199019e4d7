"""backup.yml and restore.yml on whole hosts."""

import gzip
import json
import os
import re
import shutil
import stat

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.manifest import manifest_text, read_manifest
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.paths import FIXTURES, ROOT
from tests.support.run import play

STATE = "/var/lib/slurm/slurmctld"
SECRET = "hunter2 'hunter2"
NODE = {"sockets": 1, "cores_per_socket": 2, "threads_per_core": 1, "memory_mb": 2000}
UNTIL_TOLD = "while [ ! -e /tmp/end ]; do sleep 0.2; done"
STRIP = r"""
systemctl stop munge
dpkg --purge $(basename -s .deb /srv/packages/*.deb | grep -E '^(slurm|munge|mariadb|sackd|libpam-slurm)')
rm -rf /etc/slurm /etc/munge /etc/mysql/*/90-slurm.cnf /var/lib/slurm /var/log/slurm /var/lib/mysql
rm -rf /var/lib/hpcops /srv/usage /opt/site
userdel slurm || true
"""


def run(site, playbook, *options, succeeds=True, groups=None, **variables):
    return play(playbook, site.inventory(groups), *options, variables=variables, succeeds=succeeds)


def restore(site, *options, **variables):
    return run(site, "restore.yml", *options, restore_confirm="lab", **variables)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def billing_minutes(site):
    shown = site.slurm("sshare", "-nP", "-A", "physics", "-o", "GrpTRESRaw").splitlines()[0]
    return int(re.search(r"billing=(\d+)", shown).group(1))


def recorded_state(site, job):
    return site.slurm("sacct", "-nPX", "-j", job, "-o", "State")


def test_busy_cluster_comes_back_on_a_bare_host(release, tmp_path):
    with Hosts(release, ["ctl1", "n1"], preinstalled=True) as hosts:
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1"]},
            slurm_hardware=NODE,
            slurm_config={
                "SlurmdParameters": "config_overrides",
                "PriorityDecayHalfLife": 0,
                "PriorityUsageResetPeriod": "NONE",
            },
            slurm_partitions=[
                {"name": "DEFAULT", "DefaultTime": "UNLIMITED"},
                {"name": "main", "Nodes": "ALL", "Default": True},
                {"name": "dear", "Nodes": "ALL"},
            ],
            slurm_accounts=[
                {"name": "physics", "users": ["admin"], "budget": 1000},
                {"name": "ops", "users": ["root"]},
            ],
            slurm_rates={"currency": "USD", "cpu_hour": 0.05, "partitions": {"dear": {"cpu_hour": 7}}},
            slurm_enforce_limits=True,
            slurm_files=[{"name": "/opt/site/motd", "content": "hello\n", "mode": "0640"}],
            backup_dir=str(tmp_path / "backups"),
            report_dir=str(tmp_path / "report"),
        )
        for name in hosts.names:
            hosts.run(name, "sh", "-c", "userdel slurm; rm -rf /var/lib/slurm /var/log/slurm")
        site.run(slurm_uid=64999)
        hosts.run("ctl1", "install", "-D", "-o", "admin", "/dev/stdin", "/srv/usage/days", stdin="stored")
        snapshot = tmp_path / "report/snapshots/report-20250101T000000Z.json"
        snapshot.parent.mkdir(parents=True)
        snapshot.write_text("{}")
        done = site.submit("-t1", "-pdear", script="sleep 2", user="admin")
        running = site.submit("-t60", "-Aops", "--no-requeue", script=UNTIL_TOLD)
        held = site.submit("-t1", "--hold", "-o/tmp/held.out", script="echo from the script", user="admin")
        site.wait_for_job(running, "RUNNING")
        wait_until(lambda: recorded_state(site, done) == "COMPLETED", "the job's record")
        spent, key = billing_minutes(site), (hosts.root("ctl1") / "etc/munge/munge.key").read_bytes()
        accounts = site.slurm("sacctmgr", "-nP", "show", "assoc")
        assert spent > 10_000

        said = run(site, "backup.yml", slurm_usage_store="/srv/usage").text
        assert "Jobs: 1 running, 1 waiting. An isolated slurmctld has loaded its state." in said
        (backup,) = (tmp_path / "backups").iterdir()
        assert {stat.S_IMODE(path.stat().st_mode) for path in (backup, *backup.iterdir())} == {0o700, 0o600}
        assert site.slurm("sinfo", "-ah", "-o", "%R").split() == ["main", "dear"]
        files = {name: text for name, text in contents(site.file("ctl1").parent).items() if "backup" not in name}

        started_since = site.submit("-t60", "-Aops")
        site.wait_for_job(started_since, "RUNNING")
        waiting_since = site.submit("-t1", "-Aops", "--hold")
        hosts.run("ctl1", "systemctl", "kill", "--signal=KILL", "slurmctld", "slurmdbd", "mariadb")
        hosts.run("ctl1", "sh", "-ec", STRIP)
        snapshot.unlink()

        said = restore(site, succeeds=False).text
        assert f"would kill the jobs that have started since the backup: {started_since} on n1." in said
        assert "create the user slurm, with the id 64999" in restore(site, "--check", restore_allow="jobs").text
        assert hosts.attempt("ctl1", "ls", "-d", "/etc/slurm", "/var/lib/hpcops", "/etc/munge").stdout == ""
        restore(site, restore_allow="jobs")

        assert [site.job_state(job) for job in (running, held)] == ["RUNNING", "PENDING"]
        assert (billing_minutes(site), recorded_state(site, done)) == (spent, "COMPLETED")
        assert site.slurm("sacctmgr", "-nP", "show", "assoc") == accounts
        assert (site.slurm("id", "-u", "slurm"), (hosts.root("ctl1") / "etc/munge/munge.key").read_bytes()) == (
            "64999",
            key,
        )
        assert contents(site.file("ctl1").parent) == files
        assert site.slurm("stat", "-c", "%a %U %s", "/opt/site/motd", "/srv/usage/days") == "640 root 6\n755 admin 6"
        assert snapshot.read_text() == "{}"
        assert int(site.submit("-t1", "-Aops", "--hold")) > int(waiting_since)
        wait_until(lambda: hosts.attempt("n1", "pgrep", "-f", "^sleep 7200").returncode, "the job's end, as was said")
        hosts.run("n1", "touch", "/tmp/end")
        site.slurm("scontrol", "release", held)
        wait_until(lambda: {recorded_state(site, job) for job in (running, held)} == {"COMPLETED"}, "both to end")
        assert (hosts.root("n1") / "tmp/held.out").read_text() == "from the script\n"
        assert site.run().changed == 0


@on_one_release
def test_external_database_backup_host_faults_and_kills(release):
    with Hosts(release, ["ctl1", "dbd", "sql", "n1"], preinstalled=True) as hosts:
        (hosts.root("sql") / "etc/mysql/mariadb.conf.d/99-open.cnf").write_text("[mysqld]\nbind-address=0.0.0.0\n")
        hosts.run("sql", "systemctl", "start", "mariadb")
        grant = f'CREATE DATABASE slurm_acct_db; GRANT ALL ON slurm_acct_db.* TO slurm@"%" IDENTIFIED BY "{SECRET}"'
        hosts.run("sql", "mariadb", stdin=grant)
        hosts.run("dbd", "sh", "-c", "dpkg --purge --force-depends mariadb-server mariadb-client mariadb-client-core")
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["dbd"], "slurm_compute": ["n1"], "storage": ["sql"]},
            slurmdbd_config={"StorageHost": "sql"},
            slurmdbd_password=SECRET,
            backup_host="sql",
            backup_keep=1,
        )
        site.run()
        job = site.submit(script=UNTIL_TOLD)
        site.wait_for_job(job, "RUNNING")
        store = hosts.root("sql") / "home/admin/hpcops-backups"
        assert "runs the cluster lab" in run(site, "backup.yml", succeeds=False, slurm_cluster_name="other").text
        assert hosts.attempt("dbd", "which", "mariadb").returncode, "a refused backup has installed the client"
        assert "hunter2" not in run(site, "backup.yml", "-vvv").output
        (first,) = store.iterdir()
        whole = contents(first)

        hosts.run("dbd", "sh", "-c", "mkdir /small && mount -t tmpfs -o size=1m small /small")
        assert (
            "/small on dbd has 1.0 MiB free" in run(site, "backup.yml", succeeds=False, backup_work_dir="/small").text
        )
        assert list(store.iterdir()) == [first]
        # The task that has begun may outlive the kill, so it must not be the one that completes the backup.
        site.run_and_kill("Transfer each archive piece", "backup.yml")
        assert contents(first) == whole
        assert [path for path in store.iterdir() if not path.name.startswith(".")] == [first]

        site.slurm("sacctmgr", "-i", "add", "account", "kept")
        # The retired host has no slurmdbd.conf, so a run that took it for the database host would fail.
        with_a_retired_database = {"slurm_database": ["sql", "dbd"], "slurm_retired": ["sql"]}
        assert f"prune {first.name}" in run(site, "backup.yml", groups=with_a_retired_database).text
        (backup,) = store.iterdir()
        assert json.loads(site.file("ctl1", ".hpcops-backup.json").read_text())["name"] == backup.name
        assert hosts.run("dbd", "ls", "/var/tmp").count("hpcops") == 0

        hosts.run("sql", "mariadb", stdin='SET PASSWORD FOR slurm@"%" = PASSWORD("hunter2b")')
        assert "slurmdbd's login does not work" in restore(site, "--check", succeeds=False).text
        site.change(slurmdbd_password="hunter2b")
        site.run(slurm_allow="database")
        site.slurm("sacctmgr", "-i", "add", "account", "later")
        later = site.submit("--hold")
        site.file("ctl1", "topology.conf").write_text("SwitchName=later Nodes=n1\n")
        wait_until(lambda: recorded_state(site, later), "the job's record")
        before = site.pid("ctl1", "slurmctld"), site.pid("dbd", "slurmdbd"), contents(site.file("ctl1").parent)
        for name in ("cut", "damaged", "foreign"):
            shutil.copytree(backup, store / name)
        piece = store / "damaged/database.sql.gz.0000"
        piece.write_bytes(piece.read_bytes()[::-1])
        foreign = manifest_text(read_manifest(str(backup))._replace(cluster="other"))
        (store / "foreign/manifest.json").write_text(foreign)
        os.truncate(store / "cut/database.sql.gz.0000", 100)
        hosts.run("sql", "chown", "-R", "admin", "/home/admin")
        assert "database.sql.gz.0000 has 100 bytes" in restore(site, succeeds=False, restore_from="cut").text
        assert "has another checksum" in restore(site, succeeds=False, restore_from="damaged").text
        assert "is a backup of the cluster other" in restore(site, succeeds=False, restore_from="foreign").text
        assert "set restore_confirm to the cluster's name" in run(site, "restore.yml", succeeds=False).text
        assert "Jobs submitted since: 1." in restore(site, "--check", groups=with_a_retired_database).text
        assert (
            site.pid("ctl1", "slurmctld"),
            site.pid("dbd", "slurmdbd"),
            contents(site.file("ctl1").parent),
        ) == before

        site.run_and_kill(
            "Save and replace the controllers' files", "restore.yml", restore_confirm="lab", restore_job_id_gap=0
        )
        for host, daemon in (("ctl1", "slurmctld"), ("dbd", "slurmdbd")):
            assert hosts.attempt(host, "systemctl", "start", daemon).returncode
        assert "A restore is unfinished" in run(site, "backup.yml", succeeds=False).text
        assert "hunter2" not in restore(site, "-vvv", restore_job_id_gap=0).output
        assert site.slurm("sacctmgr", "-nP", "show", "account", "format=Account").split() == ["kept", "root"]
        assert (site.job_state(job), site.job_state(later)) == ("RUNNING", "")
        assert "StoragePass=hunter2b\n" in site.file("dbd", "slurmdbd.conf").read_text()
        assert "$" not in hosts.run("sql", "mariadb", "slurm_acct_db", "-e", "SHOW TABLES")
        assert int(site.submit("--hold")) == int(later) + 1
        assert not site.file("ctl1", "topology.conf").exists()
        (kept,) = hosts.root("dbd").glob("var/lib/hpcops/replaced/*/database/*")
        assert b"'later'" in gzip.decompress(kept.read_bytes())
        listed = site.slurm("sh", "-c", "cat /var/lib/hpcops/replaced/*/*/*.tar.gz.* | tar -tzi").split()
        assert {"etc/slurm/topology.conf", f"hash.{later}/job.{later}/script"} <= set(listed)


@on_one_release
def test_two_controllers_without_slurmdbd_and_another_role_as_the_caller(release, tmp_path):
    with Hosts(release, ["ctl1", "ctl2", "n1"], preinstalled=True) as hosts:
        hosts.share(STATE, ["ctl1", "ctl2"])
        hosts.run("ctl1", "install", "-d", "-o", "slurm", STATE)
        site = Site(hosts, {"slurm_controller": ["ctl1", "ctl2"], "slurm_compute": ["n1"]}, backup_dir=str(tmp_path))
        site.run()
        held = site.submit("--hold")
        lock = site.file("ctl1", ".hpcops-lock.json")
        other = json.loads((ROOT / "tests/fixtures/formats/lock-1.json").read_text())
        lock.write_text(json.dumps({**other, "renewed_at": 1 << 32}))
        assert "Another run is changing this cluster" in run(site, "backup.yml", succeeds=False).text
        assert not list(tmp_path.iterdir())
        lock.unlink()

        restoring = {"name": "hpcops.cluster.restore"}
        tasks = [
            {"ansible.builtin.include_role": {"name": "hpcops.cluster.backup"}},
            {"ansible.builtin.command": f"scancel {held}", "run_once": True},
            {"ansible.builtin.include_role": restoring, "vars": {"restore_from": "{{ backup_result.name }}"}},
        ]
        playbook = hosts.base / "caller.yml"
        playbook.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "become": True, "tasks": tasks}]))
        assert "It has no database." in run(site, playbook, restore_confirm="lab", restore_parts="state").text
        assert site.job_state(held) == "PENDING"

        hosts.power_off("n1")
        assert "Not asked for their jobs, since they are off or left out: n1." in restore(site).text
        assert site.slurm("scontrol", "ping").count(" is UP") == 2
        assert site.job_state(held) == "PENDING"
        assert not lock.exists()


@pytest.mark.parametrize("release", ["24.11"], indirect=True)
def test_backup_that_the_released_collection_took_during_an_upgrade_gives_a_working_cluster(release, tmp_path):
    """The backup holds the upgrade's progress, which would make every playbook refuse the restored cluster."""
    backups = shutil.copytree(FIXTURES / "formats/backups-1", tmp_path / "backups")
    (archive,) = backups.glob("*/controller.tar.gz.0000")
    assert b"etc/slurm/.hpcops-upgrade.json" in gzip.decompress(archive.read_bytes())
    with Hosts(release, ["ctl1", "n1"], preinstalled=True) as hosts:
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1"]},
            slurm_hardware=NODE,
            slurm_config={"SlurmdParameters": "config_overrides"},
            backup_dir=str(backups),
        )
        restore(site)
        site.run()
        assert site.slurm("sacct", "-nPX", "-j", "1", "-o", "User,Account,State") == "admin|physics|COMPLETED"
        site.slurm("scontrol", "release", "2")
        site.wait_for_job("2", "COMPLETED")
        assert (hosts.root("n1") / "tmp/held.out").read_text() == "from the backup\n"
