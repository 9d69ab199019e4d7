"""site.yml on a running cluster. A job, a drain and a closed partition must outlive every test."""

import pytest

from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import PARTITIONS, assert_nothing_is_lost, refused


@pytest.fixture
def site(running_site):
    yield running_site
    assert_nothing_is_lost(running_site)


def with_max_time(limit):
    return [{**PARTITIONS[0], "MaxTime": limit}, PARTITIONS[1]]


def max_time(site):
    return site.slurm("sinfo", "-h", "-p", "main", "-o", "%l")


@pytest.mark.keeps_state
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"slurm_config": {"NoSuchKey": 1}}, "unrecognized key: nosuchkey"),
        ({"slurm_config": {"SchedulerType": "sched/nope"}}, "sched/nope"),
        ({"slurm_config": {"TaskPlugin": "task/nope"}}, "cannot find task plugin for task/nope"),
        ({"slurm_partitions": [*PARTITIONS, {"name": "p", "Nodes": "n1", "QOS": "nope"}]}, "names the QOS nope"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.ci_on_newest_only
def test_faulty_configuration_never_goes_live(site, changes, cause):
    assert cause in refused(site, **changes)


@on_one_release
@pytest.mark.keeps_state
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"slurm_nodes": [{"name": "x1", "CoresPerSocket": "16.0"}]}, "CoresPerSocket is"),
        ({"slurm_nodes": [{"name": "x[1-2]", "CPUs": 1}, {"name": "x2", "CPUs": 1}]}, "x2 is in slurm_nodes twice"),
        ({"slurm_partitions": [*PARTITIONS, {"name": "p", "Nodes": "n9"}]}, "lists n9, which are not nodes"),
        ({"slurm_nodes": [{"name": "x1", "CPUs": 1, "Gres": "fpga:1"}], "slurm_config": {"GresTypes": "gpu"}}, "fpga"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fault_that_the_control_node_finds_never_goes_live(site, changes, cause):
    assert cause in refused(site, **changes)


@pytest.mark.keeps_state
@pytest.mark.ci_on_newest_only
def test_removing_what_has_jobs_is_refused(site):
    text = refused(site, groups={"slurm_compute": ["n2", "n3"]}, slurm_partitions=[{"name": "other", "Nodes": "ALL"}])
    for subject in ("n1", "The partition main", "The partition closed"):
        assert f"{subject} has jobs. Removing it would end the jobs." in text


@pytest.mark.keeps_state
@pytest.mark.ci_on_newest_only
def test_changes_that_end_running_jobs_are_refused(site):
    settings = {"StateSaveLocation": "/var/tmp", "SelectType": "select/linear", "SelectTypeParameters": "CR_Memory"}
    text = refused(
        site,
        slurm_cluster_name="other",
        slurm_config=settings,
        slurm_hardware={"cores_per_socket": 1},
        slurm_enforce_limits=True,
        slurm_allow=["change_node:n2"],
    )
    for key in ("ClusterName", "StateSaveLocation", "SelectType"):
        assert f"{key} would change from" in text
    assert "n1 has jobs, and a change of its CPUs" in text
    assert "Enforcement would be turned on" in text
    assert "admin" in text


@pytest.mark.keeps_state
def test_changing_authentication_or_the_switch_is_refused(site):
    # Each release is built with a second plugin for only one of them.
    key, plugin = ("AuthType", "auth/none") if site.hosts.release == "22.05" else ("SwitchType", "switch/nvidia_imex")
    assert f"{key} would change from" in refused(site, slurm_config={key: plugin})


@pytest.mark.keeps_state
@pytest.mark.ci_on_newest_only
def test_limit_that_leaves_out_needed_daemons_is_refused(site):
    four = {"slurm_compute": ["n1", "n2", "n3", "n4"]}
    assert "needs the daemons of n[1-3], which --limit leaves out" in refused(site, "--limit=ctl1,n4", groups=four)
    assert "Add slurm_controller to the limit" in refused(site, "--limit=n1", slurm_partitions=with_max_time("4-0"))


def test_partition_change_is_shown_in_check_mode_and_then_reconfigures(site):
    site.change(slurm_partitions=with_max_time("3-00:00:00"))
    played = site.run("--check", "--diff")
    assert "Action: reconfigure. Why: the partition main changes." in played.text
    assert "+PartitionName=main Nodes=ALL Default=YES MaxTime=3-00:00:00" in played.output
    assert max_time(site) == "infinite"
    started = site.slurm("systemctl", "show", "--property=InvocationID", "slurmctld")
    site.run()
    assert max_time(site) == "3-00:00:00"
    assert site.slurm("systemctl", "show", "--property=InvocationID", "slurmctld") == started


def test_adding_a_node_is_completed_after_a_kill(site):
    site.groups["slurm_compute"].append("n4")
    site.run_and_kill("Load the new configuration on the primary controller")
    played = site.run()
    assert "nodes are added (n4)" in played.text
    assert ("restart all daemons" if site.hosts.release == "22.05" else "Action: reconfigure") in played.text
    site.wait_for_job(site.submit("--nodelist=n4", script="true"), "COMPLETED")


@pytest.mark.ci_on_newest_only
def test_hosts_that_are_off_or_left_out_are_named_and_converge_later(site):
    site.hosts.power_off("n3")
    site.change(slurm_partitions=with_max_time("5-00:00:00"))
    played = site.run("--limit=ctl1,n1,n3")
    assert "Left with an older configuration, until a run reaches them: n[2-3]." in played.text
    assert max_time(site) == "5-00:00:00"
    assert "5-00:00:00" not in site.file("n2").read_text()
    site.hosts.power_on("n3")
    pid = site.pid("ctl1", "slurmctld")
    site.run("--limit=n2,n3")
    assert site.file("n2").read_text() == site.file("n3").read_text() == site.file("ctl1").read_text()
    assert site.pid("ctl1", "slurmctld") == pid


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"JobSubmitPlugins": "lua"}, "job_submit"), ({"SlurmctldPort": 6819}, "Address already in use")],
    ids=["a missing script", "a port that is taken"],
)
def test_failure_after_the_check_brings_the_previous_files_back(site, settings, message):
    before = site.file("ctl1").read_text()
    played = site.run(succeeds=False, slurm_config=settings, slurm_allow="SlurmctldPort")
    assert "A trial slurmctld started" in played.text
    assert message in played.text
    assert "The previous files are back, and the controller runs on them" in played.text
    assert [site.file(host).read_text() for host in ("ctl1", "n1", "n2", "n3")] == [before] * 4
    for node in ("n1", "n2", "n3"):
        assert site.slurm("pgrep", "--exact", "--oldest", "slurmd", host=node) == site.pid(node, "slurmd")
    site.wait_for_job(site.submit("--nodelist=n3", script="srun true"), "COMPLETED")


@pytest.mark.ci_on_newest_only
def test_slurmd_that_systemd_has_lost_is_replaced(site):
    # As a stop during a reconfigure leaves it from 23.11 on: the unit is down, and a slurmd in it holds the port.
    lose = "systemctl stop slurmd; systemctl daemon-reload; systemctl start slurmd; systemctl stop slurmd"
    drop_in = site.hosts.root("n1") / "etc/systemd/system/slurmd.service.d/lose.conf"
    drop_in.parent.mkdir(exist_ok=True)
    drop_in.write_text("[Service]\nKillMode=none\n")
    site.hosts.run("n1", "sh", "-ec", lose)
    drop_in.unlink()
    site.hosts.run("n1", "systemctl", "daemon-reload")
    lost = site.slurm("pgrep", "--exact", "--oldest", "slurmd", host="n1")
    site.run()
    assert site.slurm("pgrep", "--exact", "--oldest", "slurmd", host="n1") == site.pid("n1", "slurmd") != lost


@pytest.mark.ci_on_newest_only
def test_enforcement_is_turned_on_once_the_users_have_accounts(site):
    site.change(slurm_enforce_limits=True, slurm_accounts=[{"name": "physics", "users": ["admin"]}])
    site.run()
    assert "associations,limits,qos,safe" in site.slurm("scontrol", "show", "config")
    assert site.run().changed == 0
