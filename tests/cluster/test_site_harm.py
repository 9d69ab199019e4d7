"""Changes that would do harm on real Slurm. Each is refused or handled, and the cluster keeps what it had."""

import contextlib
import os
import signal
import subprocess

import pytest

from tests.cluster.harness.marks import on_oldest_release, on_one_release
from tests.cluster.harness.running import PARTITIONS, assert_nothing_is_lost, config_files, entry_in, refused, setting
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import ROOT
from tests.support.run import ansible_env, play, playbook_argv

STATE = "/var/lib/slurm/slurmctld"
RESTART_ALL = {"CommunicationParameters": "keepaliveinterval=60"}


@pytest.fixture
def site(running_site):
    running_site.slurm(
        *("scontrol", "create", "reservation", "ReservationName=repair", "Nodes=n2", "Users=root"),
        *("StartTime=now+1day", "Duration=60", "Flags=MAINT,IGNORE_JOBS"),
    )
    yield running_site
    assert_nothing_is_lost(running_site)
    assert " Nodes=n2 " in running_site.slurm("scontrol", "-o", "show", "reservation", "repair")
    running_site.slurm("scontrol", "delete", "ReservationName=repair")


@contextlib.contextmanager
def queued(site, *submissions):
    jobs = [site.submit(*options, user="admin") for options in submissions]
    yield jobs
    assert [site.job_state(job) for job in jobs] == ["PENDING"] * len(jobs)
    site.slurm("scancel", *jobs)


def shell(site, host, script):
    return site.hosts.run(host, "sh", "-ec", script)


def test_queue_that_is_longer_than_max_job_count(site):
    with queued(site, *[["--hold"]] * 3) as jobs:
        if site.hosts.release == "22.05":
            assert "A rehearsal lost nothing (jobs: 5," in site.run(slurm_config={"MaxJobCount": 3}).text
        else:
            text = refused(site, slurm_config={"MaxJobCount": 3})
            assert f"{jobs[-1]} (admin, pending)" in text
            assert "MaxJobCount limit from slurm.conf reached" in text


@on_one_release
def test_state_disk_that_is_full(site):
    wait_until(
        lambda: not site.hosts.attempt("ctl1", "grep", "-q", "repair", f"{STATE}/resv_state").returncode, "a save"
    )
    shell(
        site, "ctl1", f"cp -a {STATE} /run/state; mount -t tmpfs -o size=1m small {STATE}; cp -a /run/state/. {STATE}"
    )
    site.hosts.attempt("ctl1", "sh", "-c", f"cat /dev/zero > {STATE}/filler")
    site.slurm("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=not saved")
    assert f"cannot save its state in {STATE}: its disk is full" in refused(site, slurm_config={"KillWait": 61})
    # With room again, the state on the disk is still the stale one.
    shell(site, "ctl1", f"rm {STATE}/filler")
    text = site.run(slurm_config={"KillWait": 61}).text
    assert "Values: KillWait: (unset) -> 61." in text
    assert "A rehearsal lost nothing (jobs: 2, drains: 2, reservations: 1)." in text
    assert (setting(site, "KillWait"), site.slurm("sinfo", "-h", "-n", "n3", "-o", "%E")) == ("61", "not saved")


@on_oldest_release
def test_node_that_has_lost_a_device(site):
    site.hosts.set_gpus("n3", 2)
    gres = [{"name": "gpu", "type": "a40", "count": 2, "file": "/dev/nvidia[0-1]"}]
    site.host_variables["n3"] = {"slurm_hardware": {**site.variables["slurm_hardware"], "gres": gres}}
    site.run()
    job = site.submit("--nodelist=n3", "--gpus=1", "--no-requeue")
    site.wait_for_job(job, "RUNNING")
    site.hosts.set_gpus("n3", 1)
    assert "n3 has lost /dev/nvidia1, which gres.conf names" in refused(site, slurm_config={"KillWait": 61})
    assert site.job_state(job) == "RUNNING"
    site.slurm("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=lost a GPU")
    site.slurm("scancel", job)
    site.wait_for_job(job, "CANCELLED")
    site.run(slurm_config={"KillWait": 61})
    assert setting(site, "KillWait") == "61"


@on_one_release
@pytest.mark.keeps_state
def test_drained_node_that_is_dropped(site):
    without = {"groups": {"slurm_compute": ["n1", "n3"]}}
    with queued(site, ["--nodelist=n2"]) as (pinned,):
        text = refused(site, "--check", **without)
        assert f'loses the job {pinned} (admin, pending); the drain of n2 ("bad fan"); the reservation repair.' in text
        assert f"Invalid req_nodes (n2) for JobId={pinned}" in text
        # The entry is not for any other change, also where the action is left to the administrator.
        another = {"slurm_config": {"KillWait": 61}, "slurm_manage_services": False}
        other = refused(site, **without, **another, slurm_allow=entry_in(text))
        assert f"the job {pinned} " in other
        allowed = site.run("--check", **without, slurm_allow=entry_in(text))
        assert f"The change loses the job {pinned} " in allowed.text


def test_controller_that_moves_to_another_port(site):
    job = site.submit("--nodelist=n3", script="while [ ! -e /tmp/end ]; do sleep 0.2; done")
    site.wait_for_job(job, "RUNNING")
    if site.hosts.release == "22.05":
        assert "SlurmctldPort would change while jobs run" in refused(site, slurm_config={"SlurmctldPort": 6827})
    else:
        site.run(slurm_config={"SlurmctldPort": 6827})
    shell(site, "n3", "touch /tmp/end")
    site.wait_for_job(job, "COMPLETED")


def test_partition_that_was_closed_before_the_controller_stopped(site):
    # With KeepPartState, a later Slurm would keep it closed by itself.
    site.change(slurm_config={"ReconfigFlags": None})
    site.slurm("systemctl", "stop", "slurmctld")
    assert "Action: start slurmctld" in site.run().text
    assert_nothing_is_lost(site)
    site.slurm("systemctl", "stop", "slurmctld")
    assert "Action: start slurmctld. Why: it is not running." in site.run().text


@pytest.mark.parametrize("host", ["ctl1", "n3"])
@on_one_release
def test_write_error_in_a_restart_of_all_daemons(site, host):
    before = config_files(site)
    # No rename can replace a mount point.
    shell(site, host, "mount --bind /etc/slurm/slurm.conf /etc/slurm/slurm.conf")
    text = site.run(succeeds=False, slurm_config=RESTART_ALL).text
    assert "Device or resource busy" in text
    assert "The previous files are back, and the controller runs on them." in text
    assert [files.get("slurm.conf") for files in config_files(site).values()] == [
        files.get("slurm.conf") for files in before.values()
    ]
    site.wait_for_job(site.submit("--nodelist=n3", script="srun true"), "COMPLETED")


@on_one_release
def test_other_change_after_a_run_that_was_killed(site):
    site.change(slurm_config=RESTART_ALL)
    site.run_and_kill("Restart slurmd")
    assert site.pid("ctl1", "slurmctld") == "0"
    text = site.run(succeeds=False, slurm_partitions=PARTITIONS[:1]).text
    assert f"the change loses the job {site.waiting} (root, pending)" in text
    assert "an earlier run was left unfinished" in site.run().text


@pytest.mark.keeps_state
@pytest.mark.ci_on_newest_only
def test_file_or_program_that_only_the_controller_has(site):
    container = (
        "NamespaceType=namespace/tmpfs" if site.hosts.release >= "25.11" else "JobContainerType=job_container/tmpfs"
    )
    key, plugin = container.split("=")
    shell(site, "ctl1", "echo 'SwitchName=top Nodes=n[1-3]' > /etc/slurm/topology.conf; cp /bin/true /opt/prolog")
    shell(site, "n2", "echo 'SwitchName=top Nodes=n[1-3] Switches=other' > /etc/slurm/topology.conf")
    text = refused(site, slurm_config={"TopologyPlugin": "topology/tree", "Prolog": "/opt/prolog"})
    assert "n[1-3]: Prolog is /opt/prolog, which is not on this host." in text
    rejected = ": With TopologyPlugin=topology/tree, slurmd does not start on this node's files. It says: error: "
    assert f"n[1,3]{rejected}s_p_parse_file: cannot stat file topology.conf" in text
    assert f"n2{rejected}switch top has both child switches and nodes" in text
    shell(site, "ctl1", "rm /etc/slurm/topology.conf /opt/prolog")
    shell(site, "n2", "rm /etc/slurm/topology.conf")
    assert "job_container.conf" in refused(site, slurm_config={key: plugin, "PrologFlags": "Contain"})


def test_slurmd_that_fails_on_files_that_passed_every_check(site):
    before = site.file("ctl1").read_text()
    shell(site, "n3", "echo 'required /nowhere/spank.so' > /etc/slurm/other-plugins.conf")
    # 22.05 loads them only as it starts. A later slurmd that fails to start anew goes on as it was, without a word.
    is_old = site.hosts.release == "22.05"
    settings = {"PlugStackConfig": "/etc/slurm/other-plugins.conf", **(RESTART_ALL if is_old else {})}
    entry = entry_in(refused(site, slurm_config=settings))
    text = site.run(succeeds=False, slurm_config=settings, slurm_allow=entry).text
    assert f"n3: slurmd {'has stopped' if is_old else 'still runs on its old files'}. It says" in text
    assert "/nowhere/spank.so" in text
    assert "The previous files are back, and the controller runs on them." in text
    assert [site.file(host).read_text() for host in ("ctl1", "n1", "n2", "n3")] == [before] * 4
    site.wait_for_job(site.submit("--nodelist=n3", script="srun true"), "COMPLETED")


@on_one_release
def test_second_run_is_refused_until_the_first_has_died(site):
    site.change(slurm_config={"KillWait": 61})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    argv = playbook_argv("site.yml", site.inventory())
    with subprocess.Popen(argv, cwd=ROOT, env=ansible_env(), start_new_session=True, **pipes) as first:
        try:
            wait_until(site.file("ctl1", ".hpcops-change.json").exists, "the first run's journal")
            os.kill(first.pid, signal.SIGSTOP)
            text = site.run(succeeds=False).text
            assert "Another run is changing this cluster: root@" in text
            assert f", process {first.pid}, since " in text
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    site.run()
    assert (setting(site, "KillWait"), site.file("ctl1", ".hpcops-lock.json").exists()) == ("61", False)


@on_one_release
def test_node_that_is_resumed_during_a_change_is_not_drained_again(site):
    resuming = {"drain_nodes": "n3", "drain_state": "resumed"}
    play("hpcops.cluster.drain", site.inventory(), variables={"drain_nodes": "n3", "drain_reason": "new fan"})
    inventory, env = site.inventory(slurm_config={"KillWait": 61}), ansible_env(PYTHONUNBUFFERED="1")
    options = {"cwd": ROOT, "env": env, "text": True, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    with subprocess.Popen(playbook_argv("site.yml", inventory), stdout=subprocess.PIPE, **options) as change:
        # By now site.yml has noted the drains that must remain.
        wait_until(lambda: "KillWait=61" in site.file("ctl1").read_text(), "the new slurm.conf")
        change.send_signal(signal.SIGSTOP)
        argv = playbook_argv("hpcops.cluster.drain", inventory, variables=resuming)
        with subprocess.Popen(argv, stdout=subprocess.PIPE, **options) as resume:
            has_waited = any("Waiting for another run" in line for line in resume.stdout)
            change.send_signal(signal.SIGCONT)
            outputs = change.communicate()[0] + resume.communicate()[0]
    assert (has_waited, change.returncode, resume.returncode) == (True, 0, 0), outputs
    assert site.slurm("sinfo", "-h", "-t", "drain", "-o", "%N") == "n2"


@on_one_release
def test_output_has_no_secret_and_shows_a_diff_once_and_a_hand_edit_is_kept(site):
    def secrets(password):
        return {"JobCompPass": password, "JobCompLoc": f"http://slurm:{password}@localhost:1/jobs"}

    edited = site.file("n3").read_text() + "KillWait=99\n"
    site.file("n3").write_text(edited)
    first = site.run("--diff", "-vvvv", slurm_config=secrets("hunter2")).output
    assert first.count("\n+JobCompPass=********") == 2, "once for n3, and once for all the others"
    assert "n3: /etc/slurm/slurm.conf was edited by hand" in " ".join(first.split())
    assert "These lines go: KillWait=99." in " ".join(first.split())
    assert [path.read_text() for path in site.file("n3").parent.glob("slurm.conf.edited-2*")] == [edited]
    undone = site.run("-vvvv", succeeds=False, slurm_config={**secrets("hunter3"), "JobSubmitPlugins": "lua"})
    assert "JobCompPass: (secret) -> (secret)" in undone.text
    assert "JobCompPass=hunter2\n" in site.file("n1").read_text()
    logs = [shell(site, host, "journalctl") for host in ("ctl1", "n1")]
    assert not [line for text in (first, undone.output, *logs) for line in text.splitlines() if "hunter" in line]
