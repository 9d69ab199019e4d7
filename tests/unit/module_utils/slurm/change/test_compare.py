"""The actions expected here are those that the manuals of Slurm 22.05 and 24.11 give."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import guards, partition_states
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.allow import parse_allow
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.compare import choose_action, parse_set
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release

BASE = "ClusterName=lab\nSlurmctldHost=head(10.0.0.1)\nNodeName=n[1-2] CPUs=4 Gres=gpu:1\nPartitionName=p Nodes=ALL\n"
GRES = "NodeName=n[1-2] Name=gpu File=/dev/nvidia0\n"
OLD, NEW = Release(22, 5), Release(24, 11)
ALL, CONTROLLER = "restart all daemons", "restart slurmctld"


def parsed(text=BASE, gres=GRES):
    return parse_set("/nowhere", {"slurm.conf": text, "gres.conf": gres})


@pytest.mark.parametrize(
    ("new", "on_old", "on_new"),
    [
        (parsed("# note\n" + BASE.replace("ALL", "n2,n1").replace("CPUs", "cpus")), "nothing", "nothing"),
        (parsed(BASE + "KillWait=5"), "reconfigure", "reconfigure"),
        (parsed(BASE.replace("ALL", "n1")), "reconfigure", "reconfigure"),
        (parsed(BASE.replace("CPUs=4", "CPUs=4 Weight=2")), "reconfigure", "reconfigure"),
        (parsed(BASE + "AccountingStorageEnforce=safe"), CONTROLLER, "reconfigure"),
        (parsed(BASE + "GresTypes=gpu"), ALL, "reconfigure"),
        (parsed(BASE + "NodeName=n3"), ALL, "reconfigure"),
        (parsed(BASE.replace("CPUs=4", "CPUs=8")), ALL, "reconfigure"),
        (parsed(gres=GRES.replace("nvidia0", "nvidia1")), ALL, "reconfigure"),
        (parsed(BASE + "SlurmdPort=7000"), ALL, ALL),
        (parsed(BASE + "CommunicationParameters=EnableIPv6"), ALL, ALL),
        (parsed(BASE + "TLSType=tls/s2n"), ALL, ALL),
        (parsed(BASE + "AuthAltTypes=auth/jwt"), CONTROLLER, CONTROLLER),
    ],
)
def test_least_action_for_each_release(new, on_old, on_new):
    assert [choose_action([parsed()], new, release).kind for release in (OLD, NEW)] == [on_old, on_new]


def test_adding_a_node_before_24_11_restarts_all():
    assert choose_action([parsed()], parsed(BASE + "NodeName=n3"), Release(24, 5)).kind == ALL


def test_rollback_after_a_killed_run_undoes_what_it_may_have_loaded():
    assert choose_action([parsed(), parsed(BASE + "SlurmdPort=7000")], parsed(), NEW).reasons == ["SlurmdPort changes"]


def losses(new, allow=()):
    work, allowed = guards.Workload({"n1": None}, {"p"}, set(), set(), True, True), parse_allow(list(allow))
    changed = guards.changed_settings(parsed().conf.settings, new, NEW)
    refusals = guards.job_losses(work, [parsed()], new, allowed) + guards.setting_refusals(changed, allowed)
    return " ".join(refusals + guards.stranded_jobs(work, parsed(), new, OLD, allowed))


@pytest.mark.parametrize(
    ("new", "entry"),
    [
        (parsed(BASE.replace("n[1-2]", "n2")), "remove_node:n1"),
        (parsed(BASE.replace("Name=p", "Name=q")), "remove_partition:p"),
        (parsed(BASE.replace("CPUs=4", "CPUs=4 ThreadsPerCore=2")), "change_node:n1"),
        (parsed(BASE.replace("gpu:1", "gpu:a40:1")), "change_node:n1"),
        (parsed(gres=GRES.replace("nvidia0", "nvidia1")), "change_node:n1"),
        (parsed(BASE.replace("lab", "new")), "ClusterName"),
        (parsed(BASE + "StateSaveLocation=/x"), "StateSaveLocation"),
        (parsed(BASE + "SlurmdSpoolDir=/x"), "SlurmdSpoolDir"),
        (parsed(BASE + "SelectType=select/linear"), "SelectType"),
        (parsed(BASE + "SwitchType=switch/hpe_slingshot"), "SwitchType"),
        (parsed(BASE + "AuthType=auth/slurm"), "AuthType"),
        (parsed(BASE + "TLSType=tls/s2n"), "TLSType"),
        (parsed(BASE + "SlurmctldPort=6820-6823"), "SlurmctldPort"),
        (parsed(BASE.replace("(10.0.0.1)", "(10.0.0.2)")), "SlurmctldHost"),
    ],
)
def test_change_that_loses_jobs_is_allowed_only_by_its_own_name(new, entry):
    assert losses(new, ["remove_node:n2", "change_node:n2", "partial"])
    assert losses(new, [entry]) == ""


def test_idle_node_and_a_default_written_out_need_no_permission():
    assert losses(parsed(BASE.replace("n[1-2]", "n1") + "AuthType=auth/munge\nSwitchType=switch/none")) == ""


def test_controller_that_stays_within_reach_strands_no_job():
    assert losses(parsed(BASE + "SlurmctldPort=6815-6817\nSlurmctldHost=spare")) == ""


def test_job_needs_its_own_account_or_any_if_it_names_none():
    work = guards.Workload({}, set(), set(), {"ann:", "bo:bio", "cy:phys"}, True, certain=True)
    assert "while cy in phys have jobs" in guards.without_account(work, ["ann:phys", "bo:bio", "cy:bio"])[0]


@pytest.mark.parametrize(
    "value", ["shrink:n[1,3],m2 partial", ["shrink:n[1", "3]", "m2", "Partial"], [{"shrink": "n[1,3],m2"}, "partial"]]
)
def test_allow_reads_a_string_a_split_list_and_a_mapping(value):
    assert parse_allow(value).subjects == {"shrink": {"n1", "n3", "m2"}, "partial": {""}}


@pytest.mark.parametrize("value", [True, "all", "remove_node", "shrink:"])
def test_no_single_entry_allows_everything(value):
    with pytest.raises(InputError, match="Name each change"):
        parse_allow(value)


def test_closed_partition_is_written_in_place_of_its_state():
    text = "PartitionName=a State=UP Nodes=n1\nPartitionName=ab Nodes=n1\n"
    assert partition_states.written_in(text, {"a": "DOWN"}) == text.replace("UP", "DOWN")
