import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host import dnf, upgrade_progress
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.package_manager import is_slurms
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Settings
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade import temporary_lines
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.baseline import Baseline, fallen_usage
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.successors import candidates, successors
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.survey import spank_findings
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.workspace import Workspace
from tests.support.paths import ROOT

FORMATS = ROOT / "tests/fixtures/formats"
DEBIANS = dict.fromkeys(("slurmd", "slurm-client", "slurm-wlm-basic-plugins", "libslurm42t64"), "24.11.5-4")
NEEDED = {name: candidates(name) for name in ("slurmd", "slurm-client")}
SCHEDMDS = ("slurm-smd", "slurm-smd-client", "slurm-smd-slurmd")


def test_debians_packages_give_way_to_schedmds_in_the_best_version_of_the_release():
    offered = {"slurmd": ["24.11.5-4"], **{name: ["26.11.0-1", "26.05.3-1", "26.05.1-1"] for name in SCHEDMDS}}
    assert successors(DEBIANS, NEEDED, offered, "26.05") == dict.fromkeys(SCHEDMDS, "26.05.3-1")
    assert successors(DEBIANS, NEEDED, offered, "26.05.1") == dict.fromkeys(SCHEDMDS, "26.05.1-1")
    assert successors(DEBIANS, NEEDED, offered, "24.11") == {}
    del offered["slurm-smd-client"]
    with pytest.raises(RefusedError, match="no repository offers slurm-client"):
        successors(DEBIANS, NEEDED, offered, "26.05")


def test_other_programs_with_slurm_in_their_name_are_not_slurms():
    assert is_slurms("libpam-slurm-adopt", "22.05.8-4+deb12u3")
    assert not any(is_slurms(*package) for package in (("slurm", "0.4.3-2"), ("slurm-mail", "4.22-1")))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["", "KillWait=5"])
def test_temporary_lines_come_out_again_byte_for_byte(ending, last):
    text = ending.join(["slurmdtimeout = 60 # ours", "PartitionName=p Nodes=n1 State=UP", last])
    raised = temporary_lines.with_settings(text, {"SlurmdTimeout": "3600", "SlurmctldTimeout": "3600"})
    closed = temporary_lines.with_partition_states(raised, {"p": "DOWN"})
    read = {line.partition("#")[0].strip() for line in closed.split("\n")} - {"", last}
    assert read == {"SlurmdTimeout=3600", "SlurmctldTimeout=3600", "PartitionName=p State=DOWN Nodes=n1"}
    assert temporary_lines.with_settings(raised, {"SlurmdTimeout": "3600", "SlurmctldTimeout": "3600"}) == raised
    assert temporary_lines.as_before(closed, "PartitionName") == raised
    assert temporary_lines.as_before(closed) == text


def test_required_spank_plugin_is_a_refusal_and_slurms_own_is_not_named():
    stack = ["required /opt/pyxis.so a=b", "optional x11.so", "required spank_pbs.so"]
    found = list(spank_findings(stack, ["spank_pbs.so"], "26.05"))
    assert [(refuses, words.split()[3]) for refuses, words in found] == [(True, "/opt/pyxis.so"), (False, "x11.so")]


@pytest.mark.parametrize(
    ("half_life", "used", "has_fallen"),
    [("00:00:00", 999, True), ("1-00:00:00", 500, False), ("1-00:00:00", 400, True)],
)
def test_usage_may_fall_only_by_decay(half_life, used, has_fallen):
    before = Baseline(None, {}, {"physics": {"billing": 1000}}, 1e9)
    settings = Settings(f"SLURM_VERSION = 26.05.3\nPriorityDecayHalfLife = {half_life}")
    assert fallen_usage(before, {"physics": {"billing": used}}, settings, 1e9 + 86400) == ["physics"] * has_fallen


def test_dnf_conf_keeps_what_the_site_excludes():
    text = "[main]\nexcludepkgs = kernel* foo\ngpgcheck=1\n[own]\nexcludepkgs=bar\n"
    held = "[main]\nexcludepkgs=kernel*,foo,slurm\ngpgcheck=1\n[own]\nexcludepkgs=bar\n"
    assert dnf.with_excluded(text, ["slurm"]) == dnf.with_excluded(held, ["slurm"]) == held
    assert dnf.with_excluded("", ["slurm"]) == "[main]\nexcludepkgs=slurm\n"


def test_stored_files_of_version_1_are_read(tmp_path):
    shutil.copy(FORMATS / "upgrade-1.json", tmp_path / ".hpcops-upgrade.json")
    shutil.copy(FORMATS / "upgrade-notes-1.json", tmp_path / "notes.json")
    assert upgrade_progress.read_progress(str(tmp_path)).done == ["raise_timeouts", "stop_slurmdbd", "convert"]
    assert Baseline.from_dict(Workspace(str(tmp_path)).notes.before).must_remain.drains == {"n2": "bad fan"}


@pytest.mark.parametrize(("text", "words"), [("", "damaged"), ("[]", "damaged"), ('{"format_version": 2}', "later")])
def test_progress_that_cannot_be_read_is_never_taken_for_none(tmp_path, text, words):
    (tmp_path / ".hpcops-upgrade.json").write_text(text)
    with pytest.raises(InputError, match=words):
        upgrade_progress.read_progress(str(tmp_path))
