"""Validates new files with the installed Slurm, in the same way as site.yml."""

import json
import re
import shutil

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.marks import on_one_release
from tests.support.paths import ROOT

BASE = "ClusterName=lab\nSlurmctldHost=head\nSlurmUser=slurm\nNodeName=n1\nPartitionName=p Nodes=n1\n"
ASK = """
import json, sys
from module_utils._errors import ClusterError
from module_utils._runner import Runner
from module_utils._slurm.trial.plugins import missing_on_node
from module_utils._slurm.trial.slurmctld import check_with_slurm
from module_utils._slurm.trial.submit_filter import try_submit_filter
from module_utils._slurm.conf.slurm_conf import read_slurm_conf

where, given = json.load(sys.stdin)
if where == "node":
    print(*missing_on_node(Runner(), given, {}))
else:
    try:
        if where == "filter":
            print(try_submit_filter(Runner(timeout=20), "/etc/slurm", given))
        else:
            settings = read_slurm_conf("new", given).settings
            print(check_with_slurm(Runner(), "/etc/slurm", {"slurm.conf": given}, settings))
    except ClusterError as error:
        print(error)
"""
ASK_WITH_SHORT_TIMEOUT = """
import sys
from module_utils._errors import ClusterError, OptionNames
from module_utils._runner import Runner
from module_utils._slurm.trial.rehearsal import Side, rehearse
from module_utils._slurm.trial.slurmctld import check_with_slurm
from module_utils._slurm.trial.slurmd import rejection_by_slurmd

check, bin_dir = sys.argv[1:]
runner = Runner(bin_dir, 5, called=OptionNames(timeout="slurm_timeout"))
files = {"slurm.conf": sys.stdin.read()}
try:
    if check == "trial":
        print(check_with_slurm(runner, "/etc/slurm", files, {}))
    elif check == "rehearsal":
        side = Side(files, "/var/lib/slurm/slurmctld")
        print(rehearse(runner, "/etc/slurm", [side], side, True).new)
    else:
        print(*rejection_by_slurmd(runner, "/etc/slurm", files, {"topologyplugin": "topology/tree"}, "n1"))
except ClusterError as error:
    print(error)
"""
STARTED = "A trial slurmctld started on the files."


@pytest.fixture(scope="module")
def slurm(release):
    with SlurmCluster(release) as sandbox:
        shutil.copytree(ROOT / "plugins/module_utils", sandbox.work / "module_utils")
        yield sandbox


@pytest.fixture(autouse=True)
def empty_folder(slurm):
    slurm.run("find", "/etc/slurm", "-type", "f", "-delete")


def on_controller(slurm, lines, user="root"):
    return slurm.run("python3", "-Bc", ASK, stdin=json.dumps(["controller", BASE + lines]), user=user).strip()


def has_plugin(slurm, name):
    return bool(slurm.run("find", "/", "-xdev", "-name", f"{name}.so"))


def on_node(slurm, key, value):
    return slurm.run("python3", "-Bc", ASK, stdin=json.dumps(["node", {key.lower(): value}])).strip()


@pytest.mark.parametrize(
    "setting",
    [
        "MpiDefault=openmpi",
        "MpiDefault=pmi2",
        "MpiDefault=none",
        "AccountingStorageType=accounting_storage/slurmdbd",
        "AccountingStorageType=accounting_storage/none",
        "CredType=cred/munge",
        "JobCompType=jobcomp/filetxt",
        "JobSubmitPlugins=require_timelimit,lua",
        "CliFilterPlugins=user_defaults",
    ],
)
def test_controller_accepts_installed_and_built_in_plugins(slurm, setting):
    assert on_controller(slurm, f"{setting}\n") == STARTED


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("MpiDefault", "nope"),
        ("CliFilterPlugins", "nope"),
        ("AccountingStorageType", "accounting_storage/nope"),
        ("AuthType", "auth/nope"),
        ("AuthAltTypes", "auth/nope"),
        ("CredType", "cred/nope"),
        ("BurstBufferType", "burst_buffer/nope"),
        ("JobCompType", "jobcomp/nope"),
        ("JobSubmitPlugins", "lua,nope"),
    ],
)
def test_controller_refuses_a_plugin_that_slurm_lacks(slurm, key, value):
    said = on_controller(slurm, f"{key}={value}\n")
    assert "nothing was changed" in said.lower()
    assert re.search(r"says: .*nope", said)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("JobContainerType", "job_container/tmpfs"),
        ("TaskPlugin", "task/cgroup,task/affinity"),
        ("TaskPlugin", "task/none"),
        ("ProctrackType", "proctrack/cgroup"),
        ("JobAcctGatherType", "jobacct_gather/cgroup"),
        ("CgroupPlugin", "cgroup/v2"),
        ("CgroupPlugin", "autodetect"),
        ("AutoDetect", "off"),
    ],
)
def test_node_accepts_plugins_that_cannot_start_in_isolation(slurm, key, value):
    assert on_node(slurm, key, value) == ""


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("TaskPlugin", "task/cgroup,task/nope"),
        ("ProctrackType", "proctrack/nope"),
        ("JobAcctGatherType", "jobacct_gather/nope"),
        ("JobContainerType", "job_container/nope"),
        ("AcctGatherEnergyType", "acct_gather_energy/nope"),
        ("CgroupPlugin", "cgroup/nope"),
        ("AutoDetect", "oneapi"),
    ],
)
def test_node_refuses_a_plugin_that_slurm_lacks(slurm, key, value):
    assert f"{key}={value.rpartition(',')[2]} needs a plugin that this Slurm lacks" in on_node(slurm, key, value)


def test_rsmi_is_accepted_if_the_plugin_that_slurm_loads_for_it_exists(slurm):
    has_it = has_plugin(slurm, "acct_gather_energy_gpu")
    assert bool(on_node(slurm, "AcctGatherEnergyType", "acct_gather_energy/rsmi")) == (not has_it)


def test_autodetect_full_is_accepted(slurm):
    if slurm.release < "26.05":
        pytest.skip("AutoDetect=full starts with 26.05")
    assert on_node(slurm, "AutoDetect", "full") == ""


def test_protected_acct_gather_conf_is_validated(slurm):
    plugin = "AcctGatherFilesystemType=acct_gather_filesystem/lustre\n"
    (slurm.etc / "acct_gather.conf").touch(0o600)
    (slurm.etc / "acct_gather.conf").write_text("NoSuchKey=1\n")
    assert "acct_gather.conf" in on_controller(slurm, plugin)


def test_plugin_gets_what_it_needs_from_a_protected_acct_gather_conf(slurm):
    if not has_plugin(slurm, "acct_gather_profile_influxdb"):
        pytest.skip("this Slurm has no plugin that needs acct_gather.conf to start")
    profile = "AcctGatherProfileType=acct_gather_profile/influxdb\n"
    assert "No ProfileInfluxDBHost" in on_controller(slurm, profile)
    settings = {"Host": "http://127.0.0.1:8086", "Database": "slurm", "User": "u", "Pass": "s3", "RTPolicy": "autogen"}
    (slurm.etc / "acct_gather.conf").touch(0o600)
    (slurm.etc / "acct_gather.conf").write_text("".join(f"ProfileInfluxDB{k}={v}\n" for k, v in settings.items()))
    assert on_controller(slurm, profile) == STARTED


def test_power_action_of_the_site_is_not_needed_to_start(slurm):
    if slurm.release < "26.05":
        pytest.skip("PowerAction starts with 26.05")
    action = "PowerAction=off Location=slurmctld Program=/root/power-off\nSuspendProgram=off\nResumeProgram=off\n"
    slurm.run("install", "-m", "700", "/bin/true", "/root/power-off")
    assert on_controller(slurm, f"{action}SuspendTime=1\n") == STARTED


@pytest.mark.parametrize(
    ("submit", "modify", "said"),
    [
        ("return dofile('/etc/slurm/beside.lua')", "return 0", "took a trial job"),
        ("slurm.log_user('give an account'); return slurm.ERROR", "return 0", "were rejected: give an account"),
        ("if true then", "return 0", "does not load. Slurm says: .*'end' expected"),
        (
            "return #job.comment",
            "return 0",
            "fails on a trial job. Slurm says: .*job_submit.lua:1: attempt to get length",
        ),
        ("return 0", "return nothing.here", "fails on a trial job. Slurm says: .*job_submit.lua:2: attempt to index"),
        ("while true do end", "return 0", "does not return"),
    ],
)
def test_submit_filter(slurm, submit, modify, said):
    script = f"function slurm_job_submit(job) {submit} end\nfunction slurm_job_modify() {modify} end\n"
    conf = BASE + "PartitionName=q Nodes=n1 Default=YES\nMessageTimeout=2\n"
    files = {"slurm.conf": conf, "job_submit.lua": script, "beside.lua": "return 0"}
    assert re.search(said, slurm.run("python3", "-Bc", ASK, stdin=json.dumps(["filter", files])))


@on_one_release
@pytest.mark.parametrize(
    ("check", "program", "script", "daemon"),
    [
        ("trial", "scontrol", "exit 1", "slurmctld"),
        ("trial", "slurmctld", "echo 'error: slow disk under slurm.conf'; exec sleep 600", "slurmctld"),
        ("rehearsal", "slurmctld", "exec sleep 600", "slurmctld"),
        ("rehearsal", "scontrol", '[ "$1" != reconfigure ] || exec sleep 600', "slurmctld"),
        ("node", "slurmd", "echo 'error: slow disk under topology.conf'; exec sleep 600", "slurmd"),
    ],
    ids=["no ping", "slurmctld hangs", "rehearsal hangs", "reconfigure hangs", "slurmd hangs"],
)
def test_trial_without_an_answer_says_so_and_blames_no_file(slurm, check, program, script, daemon):
    folder = slurm.run("mktemp", "--directory", "--tmpdir=/opt").strip()
    slurm.run("sh", "-ec", f"chmod 755 {folder}; cp -s /usr/bin/s* /usr/sbin/slurm* {folder}; rm {folder}/{program}")
    real = slurm.run("which", program).strip()
    wrapper = f'#!/bin/sh\n[ "$1" = -V ] || {{ {script}; }}\nexec {real} "$@"\n'
    slurm.run("install", "/dev/stdin", f"{folder}/{program}", stdin=wrapper)

    said = slurm.run("python3", "-Bc", ASK_WITH_SHORT_TIMEOUT, check, folder, stdin=BASE)

    assert f"The trial {daemon} gave no answer in 5 seconds, so the check could not be completed." in said
    assert said.endswith("or raise slurm_timeout.\n")
    assert not re.search("refuses|does not start|Correct", said)
