"""What restore.yml keeps, holds and refuses on a cluster that has gone on working since its backup."""

import gzip
import re
import shlex
import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.manifest import manifest_text, read_manifest
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.pieces import piece_of
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.paths import ROOT
from tests.support.run import play

STATE = "/var/lib/slurm/slurmctld"
NODE = {"sockets": 1, "cores_per_socket": 4, "threads_per_core": 1, "memory_mb": 2000}
MAIN = {"name": "main", "Nodes": "ALL", "Default": True}
ALL_IN_ONE = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2"]}
SLEEPING_CLIENT = ("slurm_acct_db", "-e", "DO SLEEP(600)")
SLEEPER = "SELECT id FROM information_schema.processlist WHERE info LIKE 'DO SLEEP%'"
OWN_OBJECTS = """
CREATE TABLE audit (name text);
CREATE VIEW audited AS SELECT name FROM audit;
CREATE TRIGGER audit_accounts AFTER INSERT ON acct_table FOR EACH ROW INSERT INTO audit VALUES (NEW.name);
"""


def new_site(hosts, groups, folder, **variables):
    config = {"SlurmdParameters": "config_overrides", "ScronParameters": "enable"}
    site = Site(hosts, groups, slurm_hardware=NODE, slurm_config=config, backup_dir=str(folder), **variables)
    site.run()
    return site


@pytest.fixture
def site(release, tmp_path):
    with Hosts(release, ["ctl1", "n1", "n2"], preinstalled=True) as hosts:
        yield new_site(hosts, ALL_IN_ONE, tmp_path, slurm_partitions=[MAIN, {"name": "side", "Nodes": "ALL"}])


def restore(site, *options, succeeds=True, **variables):
    variables = {"restore_confirm": "lab", **variables}
    return play("restore.yml", site.inventory(), *options, variables=variables, succeeds=succeeds).text


def back_up(site):
    play("backup.yml", site.inventory())


def running(site, *options, **script):
    job = site.submit(*options, **script)
    site.wait_for_job(job, "RUNNING")
    return job


def accounts(site, host=None):
    return site.slurm("sacctmgr", "-nP", "show", "account", "format=Account", host=host).split()


def audited(site):
    return site.slurm("mariadb", "-N", "slurm_acct_db", "-e", "SELECT name FROM audited").split()


def queue(site):
    return dict(line.split(" ", 1) for line in site.slurm("squeue", "-h", "-o", "%i %T %r").splitlines())


def test_work_since_the_backup_is_kept_and_no_job_runs_twice(site):
    site.slurm("scontrol", "create", "PartitionName=manual", "Nodes=n1", "MaxTime=600")
    # Debian 12 has no scrontab.
    has_scrontab = site.hosts.release != "22.05"
    if has_scrontab:
        site.slurm("scrontab", "-", stdin="0 0 29 2 * true\n")
    site.slurm("install", "-D", "-o", "slurm", "/dev/stdin", f"{STATE}/plugin/data", stdin="own")
    site.slurm("chown", "slurm", f"{STATE}/plugin")
    manual = running(site, "-pmanual", "--no-requeue")
    ending = running(site, "-wn1", script="echo ran >> /tmp/ending; until [ -e /tmp/end ]; do sleep 0.2; done")
    tasks = site.submit("-wn2", "--array=0-1", script="until [ -e /tmp/end$SLURM_ARRAY_TASK_ID ]; do sleep 0.2; done")
    wait_until(lambda: [queue(site).get(f"{tasks}_{task}") for task in (0, 1)] == ["RUNNING None"] * 2, "both tasks")
    follower = site.submit("-wn1", f"--dependency=afterany:{ending}", script="echo ran >> /tmp/follower")
    waiting = site.submit(f"--dependency=afterany:{manual}", "--array=1-3")
    back_up(site)

    site.slurm("touch", "/tmp/end", host="n1")
    # The last task has the number of the whole array.
    site.slurm("touch", "/tmp/end1", host="n2")
    site.wait_for_job(follower, "COMPLETED")
    site.wait_for_job(f"{tasks}_1", "COMPLETED")
    site.slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad DIMM")
    site.slurm("scontrol", "update", "PartitionName=side", "State=DOWN")
    later = site.submit("--hold")
    conf = site.file("ctl1").read_text()

    def check_after(said):
        assert re.search(rf"Held, since they may have run.* {ending} \(root.* {follower} \(root", said)
        site.wait_for_job(ending, "PENDING")
        site.wait_for_job(f"{tasks}_1", "PENDING")
        assert site.job_state(f"{tasks}_0") == "RUNNING"
        site.wait_for_job(site.submit("-wn1", script="true"), "COMPLETED")
        jobs = queue(site)
        assert (jobs[manual], jobs[follower]) == ("RUNNING None", "PENDING JobHeldUser")
        assert site.slurm("squeue", "-h", "-j", ending, "-o", "%Q") == "0"
        assert site.slurm("cat", "/tmp/ending", "/tmp/follower", host="n1") == "ran\nran"
        assert site.slurm("sinfo", "-h", "-o", "%R %a %l").split("\n") == [
            *("main up infinite", "side down infinite", "manual up 10:00:00")
        ]
        assert site.slurm("sinfo", "-h", "-t", "drain", "-o", "%N %E") == "n2 bad DIMM"
        assert site.file("ctl1").read_text() == conf
        return jobs[f"{waiting}_[1-3]"]

    said = restore(site, "--check")
    assert f"discarded: the job {later} (root, pending)" in said
    assert re.search(rf"Held, since they may have run.* {follower} \(root", said)
    assert site.job_state(later) == "PENDING"
    assert check_after(restore(site)) == "PENDING Dependency"

    # Without any state, nothing shows that the array has only waited.
    back_up(site)
    site.slurm("sh", "-c", f"systemctl stop slurmctld; rm -r {STATE}/*")
    said = restore(site, restore_parts="state")
    assert "made with scontrol, and are made again: manual" in said
    assert (queue(site)[manual], queue(site)[f"{waiting}_[1-3]"]) == ("RUNNING None", "PENDING JobHeldUser")
    if has_scrontab:
        assert "29 2" in site.slurm("scrontab", "-l")
    assert site.slurm("cat", f"{STATE}/plugin/data") == "own"


def runs(site):
    shown = site.slurm("sacct", "-DnP", "--starttime=now-1hour", "--format=JobID,State,Start,End,NodeList")
    return {line for line in shown.splitlines() if not line.endswith("None assigned")}


def job_table_definition(site):
    shown = site.slurm("mariadb", "-Nr", "slurm_acct_db", "-e", "SHOW CREATE TABLE lab_job_table")
    return re.sub(r" AUTO_INCREMENT=\d+", "", shown)


def test_records_of_jobs_survive_an_older_state_and_an_older_database(site):
    until_told = "until [ -e /tmp/end ]; do sleep 0.2; done"
    ending = running(site, "-wn1", script=until_told)
    follower = site.submit("-wn1", f"--dependency=afterany:{ending}", script="sleep 2")
    wait_until(lambda: site.slurm("sacct", "-XnP", "-j", follower), "the follower's record")
    back_up(site)
    site.slurm("touch", "/tmp/end", host="n1")
    wait_until(lambda: sum("|COMPLETED|" in line for line in runs(site)) == 4, "both jobs and their steps")
    finished = runs(site)

    for _ in range(2):
        restore(site, restore_parts="state")
    assert runs(site) == finished
    site.slurm("scontrol", "update", f"JobId={follower}", "Dependency=")
    site.slurm("scontrol", "release", follower)
    wait_until(lambda: sum("|COMPLETED|" in line for line in runs(site) - finished) == 2, "the second run's records")
    assert finished < runs(site)

    later = running(site, "-wn2", script=until_told)
    wait_until(lambda: any(line.startswith(f"{later}|RUNNING") for line in runs(site)), "the later job's record")
    definition = job_table_definition(site)
    restore(site, restore_parts="database")
    assert job_table_definition(site) == definition
    assert finished < runs(site)
    site.slurm("touch", "/tmp/end", host="n2")
    wait_until(lambda: any(line.startswith(f"{later}|COMPLETED") for line in runs(site)), "the later job's end")

    # Without the replaced tables, the job that ran at the backup is charged only until then.
    site.slurm("systemctl", "stop", "slurmdbd")
    site.slurm("mariadb", "-e", "DROP DATABASE slurm_acct_db; CREATE DATABASE slurm_acct_db")
    restore(site, restore_parts="database")
    (record,) = (line for line in runs(site) if line.startswith(f"{ending}|"))
    (true,) = (line for line in finished if line.startswith(f"{ending}|"))
    assert record.split("|")[1] == "COMPLETED"
    assert record.split("|")[3] <= true.split("|")[3]


def test_files_that_would_lose_jobs_are_refused_and_so_is_a_job_that_has_moved(site):
    moving = running(site, "-wn1")
    back_up(site)
    site.run(slurm_partitions=[MAIN, {"name": "side", "Nodes": "ALL"}, {"name": "new", "Nodes": "ALL"}])
    job, controller = running(site, "-pnew"), site.pid("ctl1", "slurmctld")
    for options in (["--check"], []):
        said = restore(site, *options, succeeds=False, restore_parts="configuration")
        assert f"Nothing was changed. A rehearsal shows that the restore loses the job {job} (root, running)" in said
    assert (site.job_state(job), site.pid("ctl1", "slurmctld")) == ("RUNNING", controller)

    site.slurm("scancel", job)
    site.slurm("scontrol", "requeuehold", moving)
    site.wait_for_job(moving, "PENDING")
    site.slurm("scontrol", "update", f"JobId={moving}", "ReqNodeList=n2", "StartTime=now")
    site.slurm("scontrol", "release", moving)
    site.wait_for_job(moving, "RUNNING")
    assert f"since the backup: {moving} on n2." in restore(site, succeeds=False)

    restore(site, restore_parts="configuration")
    assert (site.job_state(moving), site.slurm("sinfo", "-h", "-o", "%R %a")) == ("RUNNING", "main up\nside up")
    assert re.search(r"HASH_VAL += Match", site.slurm("scontrol", "show", "config"))


@on_one_release
def test_failed_restore_loses_nothing_and_can_be_given_up(site, tmp_path):
    job = running(site)
    site.slurm("mariadb", "slurm_acct_db", stdin=OWN_OBJECTS)
    back_up(site)
    (backup,) = tmp_path.glob("lab-*")
    site.slurm("sacctmgr", "-i", "add", "account", "later")
    site.change(slurm_config={"KillWait": 61})
    site.run()
    later = site.submit("--hold")
    site.slurm("scontrol", "update", "PartitionName=side", "State=DOWN")
    before = site.file("ctl1").read_text(), site.pid("ctl1", "slurmdbd")

    broken, manifest = shutil.copytree(backup, tmp_path / "broken"), read_manifest(str(backup))
    with (broken / "database.sql.gz.0000").open("ab") as piece:
        piece.write(gzip.compress(b"INSERT INTO `qos_table` VALUES (1);\n"))
    dump = manifest.parts["database.sql.gz"]._replace(pieces=[piece_of(str(broken), "database.sql.gz.0000")])
    parts = {**manifest.parts, "database.sql.gz": dump}
    (broken / "manifest.json").write_text(manifest_text(manifest._replace(parts=parts)))
    assert re.search("Nothing was changed. .*ERROR 1136", restore(site, succeeds=False, restore_from="broken"))
    assert (site.file("ctl1").read_text(), site.pid("ctl1", "slurmdbd")) == before
    assert "No restore is unfinished" in restore(site, succeeds=False, restore_abandon=True)

    fault = site.hosts.root("ctl1") / "etc/systemd/system/slurmctld.service.d/fault.conf"
    fault.parent.mkdir(exist_ok=True)
    fault.write_text("[Service]\nExecStartPre=/bin/grep -q KillWait=61 /etc/slurm/slurm.conf\n")
    for _ in range(2):
        assert "go back with -e restore_abandon=true" in restore(site, succeeds=False)
    assert accounts(site) == ["root"]
    assert "restore_abandon" in site.run(succeeds=False).text

    restore(site, restore_abandon=True, restore_confirm="")
    assert (site.file("ctl1").read_text(), accounts(site)) == (before[0], ["later", "root"])
    assert (site.job_state(job), site.job_state(later)) == ("RUNNING", "PENDING")
    assert site.slurm("sinfo", "-h", "-o", "%R %a") == "main up\nside down"
    assert "$" not in site.slurm("mariadb", "slurm_acct_db", "-e", "SHOW TABLES")
    assert site.run().changed == 0
    site.slurm("sacctmgr", "-i", "add", "account", "abandoned")
    assert audited(site) == ["later", "abandoned"]

    fault.unlink()
    site.slurm("mariadb", "slurm_acct_db", "-e", "DROP VIEW audited")
    restore(site, restore_parts="database")
    site.slurm("sacctmgr", "-i", "add", "account", "restored")
    assert audited(site) == ["restored"]


def manual_commands(section):
    """Return the playbook and the options of each command in a section of the manual."""
    text = (ROOT / "docs/disaster-recovery.md").read_text().partition(f"## {section}\n")[2].partition("\n## ")[0]
    commands = [shlex.split(line, comments=True) for line in text.splitlines() if line.startswith("ansible-playbook")]
    assert commands
    return [words[3:] for words in commands]


def follow(site, section):
    return [play(playbook, site.inventory(), *options).text for playbook, *options in manual_commands(section)]


@on_one_release
def test_manuals_drill_leaves_production_alone_and_its_recovery_works(release, tmp_path):
    with Hosts(release, ["ctl1", "sql", "n1", "spare"], preinstalled=True) as hosts:
        (hosts.root("sql") / "etc/mysql/mariadb.conf.d/99-open.cnf").write_text("[mysqld]\nbind-address=0.0.0.0\n")
        hosts.run("sql", "systemctl", "start", "mariadb")
        grant = 'CREATE DATABASE slurm_acct_db; GRANT ALL ON slurm_acct_db.* TO slurm@"%" IDENTIFIED BY "secret"'
        hosts.run("sql", "mariadb", stdin=grant)
        external = {"slurmdbd_config": {"StorageHost": "sql"}, "slurmdbd_password": "secret"}
        site = new_site(hosts, {**ALL_IN_ONE, "slurm_compute": ["n1"]}, tmp_path, **external)
        site.slurm("sacctmgr", "-i", "add", "account", "saved")
        job = running(site)
        follow(site, "Before anything happens")
        site.slurm("sacctmgr", "-i", "add", "account", "later")
        later = running(site)

        groups = {"slurm_controller": ["spare"], "slurm_database": ["spare"]}
        careless = Site(hosts, groups, backup_dir=str(tmp_path), **external)
        assert "A drill uses a database on its own host" in restore(careless, "--check", succeeds=False)
        spare = Site(hosts, groups, backup_dir=str(tmp_path))
        for _ in range(2):
            assert "This is a drill" in follow(spare, "A drill")[-1]
        assert (accounts(spare), spare.job_state(job), spare.job_state(later)) == (["root", "saved"], "RUNNING", "")
        spare.slurm("sacctmgr", "-i", "add", "account", "drill")
        spare.slurm("scancel", job)
        assert "NodeAddr=127.0.0.1" in spare.slurm("scontrol", "show", "node", "n1")
        assert len({(hosts.root(name) / "etc/munge/munge.key").read_bytes() for name in ("ctl1", "spare")}) == 2
        assert (accounts(site), queue(site)) == (
            ["later", "root", "saved"],
            dict.fromkeys((job, later), "RUNNING None"),
        )

        hosts.run("n1", "systemd-run", "--unit=other", "mariadb", "-hsql", "-uslurm", "-psecret", *SLEEPING_CLIENT)
        wait_until(lambda: "SLEEP" in hosts.run("sql", "mariadb", "-e", "SHOW PROCESSLIST"), "the other client")
        in_use = {"restore_parts": "database"}
        assert "Another slurmdbd may be using the database" in restore(site, succeeds=False, **in_use)
        restore(site, "--check", restore_allow="database_in_use", **in_use)
        hosts.run("n1", "systemctl", "stop", "other")
        hosts.run("sql", "mariadb", "-e", f"KILL {hosts.run('sql', 'mariadb', '-Ne', SLEEPER).strip()}")

        site.slurm("scancel", later)
        wait_until(lambda: later not in queue(site), "the job's end")
        site.slurm("sh", "-c", f"systemctl stop slurmctld; rm -r {STATE}/*")
        follow(site, "The state is lost")
        assert (accounts(site), queue(site)) == (["later", "root", "saved"], {job: "RUNNING None"})
        site.slurm("sh", "-c", f"systemctl stop slurmctld slurmdbd; rm -r {STATE} /etc/slurm")
        follow(site, "The controller is lost")
        assert (accounts(site), queue(site)) == (["later", "root", "saved"], {job: "RUNNING None"})
        # An open transaction of slurmdbd would block the DROP.
        lose = "KILL USER slurm; DROP DATABASE slurm_acct_db; CREATE DATABASE slurm_acct_db"
        hosts.run("sql", "mariadb", "-e", lose)
        follow(site, "The database is lost")
        assert (accounts(site), queue(site)) == (["root", "saved"], {job: "RUNNING None"})


def test_slow_hold_starts_no_job_and_a_held_job_that_runs_stays_in_the_accounting(site):
    unseen = running(site, "-wn2")
    site.slurm("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=for the backup")
    waiting = site.submit("-wn1", "--no-requeue", script="true")
    back_up(site)
    site.slurm("scontrol", "update", "NodeName=n1", "State=RESUME")
    site.wait_for_job(waiting, "COMPLETED")
    site.slurm("sh", "-c", "systemctl stop ssh; systemctl kill ssh; pkill sshd; true", host="n2")
    # Slurm schedules within seconds of its start.
    slow = 'case $1 in uhold) sleep 8; sinfo -h -o %a > /tmp/before-the-hold;; esac; exec /usr/bin/scontrol "$@"'
    site.slurm("install", "/dev/stdin", "/usr/local/bin/scontrol", stdin=f"#!/bin/sh\n{slow}\n")

    assert re.search(rf"Held, since they may have run.* {unseen} \(root, running", restore(site))

    assert site.slurm("cat", "/tmp/before-the-hold") == "down"
    assert (queue(site)[waiting], site.job_state(unseen)) == ("PENDING JobHeldUser", "RUNNING")
    assert f"{unseen}|RUNNING" in site.slurm("sacct", "-anXP", "--starttime=now-1hour", "--format=JobID,State").split()


@on_one_release
def test_requeued_task_whose_array_still_waits_is_held_and_not_missed(site):
    tasks = site.submit("-wn1", "--array=1-3%1")
    wait_until(lambda: queue(site).get(f"{tasks}_1") == "RUNNING None", "the first task")
    back_up(site)
    site.slurm("scancel", tasks)
    wait_until(lambda: not queue(site), "the array to end")

    restore(site)

    assert sorted(site.slurm("squeue", "-h", "-r", "-o", "%K %T %Q").split("\n")) == [
        f"{task} PENDING 0" for task in (1, 2, 3)
    ]


@on_one_release
def test_hold_during_a_slow_epilog_leaves_the_record_of_the_ended_run(site):
    for node in ("ctl1", "n1", "n2"):
        site.slurm("install", "/dev/stdin", "/usr/local/bin/epilog", stdin="#!/bin/sh\nsleep 3\n", host=node)
    site.run(slurm_config={"Epilog": "/usr/local/bin/epilog"})
    job = running(site, "-wn1", script="until [ -e /tmp/end ]; do sleep 0.2; done")
    back_up(site)
    site.slurm("touch", "/tmp/end", host="n1")
    wait_until(lambda: not queue(site) and any(line.startswith(f"{job}|COMPLETED") for line in runs(site)), "its end")
    finished = runs(site)

    restore(site, restore_parts="state")

    assert (queue(site), runs(site)) == ({job: "PENDING JobHeldUser"}, finished)
