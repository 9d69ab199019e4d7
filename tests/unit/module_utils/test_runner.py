import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import (
    CommandError,
    CommandMissingError,
    CommandTimeoutError,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner


def test_arguments_are_not_expanded():
    assert Runner().run(["printf", "%s|", "$HOME", "~", "a b;c", "x\r\ny"]) == "$HOME|~|a b;c|x\r\ny|"


def test_callers_slurm_defaults_are_dropped(monkeypatch):
    for name in ("SQUEUE_USERS", "SINFO_PARTITION", "SACCT_FORMAT", "SLURM_CONF", "SLURM_TIME_FORMAT", "LC_ALL"):
        monkeypatch.setenv(name, "mine")
    lines = Runner().run(["env"]).splitlines()
    assert [line for line in lines if line.endswith("=mine")] == ["SLURM_CONF=mine"]
    assert "LC_ALL=C" in lines


@pytest.mark.parametrize("call", [Runner.run, lambda runner, argv: list(runner.stream(argv))])
class TestFailures:
    def test_failure_gives_argv_and_stderr(self, call):
        with pytest.raises(CommandError, match=r"`sh -c .*` failed with exit status 3: broken"):
            call(Runner(), ["sh", "-c", "echo half; echo broken >&2; exit 3"])

    def test_missing_command_names_bin_dir(self, call):
        with pytest.raises(CommandMissingError, match=r"no-such-command .* bin_dir"):
            call(Runner(), ["no-such-command"])

    def test_hang_ends_even_when_a_child_holds_the_pipe(self, call):
        with pytest.raises(CommandTimeoutError, match=r"no answer in 0\.2 seconds"):
            call(Runner(timeout=0.2), ["sh", "-c", "sleep 3600 & sleep 3600"])


def test_stream_gives_all_output():
    assert b"".join(Runner().stream(["seq", "200000"])).split()[-1] == b"200000"


def install(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text("#!/bin/sh\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture
def other_slurm(tmp_path, monkeypatch):
    folder = install(tmp_path / "other", "scontrol", "sbatch", "slurmctld", "munged")
    monkeypatch.setenv("PATH", str(folder))
    return folder


def test_slurm_in_bin_dir_is_never_mixed_with_another(tmp_path, other_slurm):
    install(tmp_path / "own/sbin", "slurmd")
    runner = Runner(str(install(tmp_path / "own/bin", "scontrol")))
    assert runner.find("scontrol") == f"{tmp_path}/own/bin/scontrol"
    assert runner.find("slurmd") == f"{tmp_path}/own/sbin/slurmd"
    assert runner.find("slurmctld") is None
    assert runner.find("munged") == f"{other_slurm}/munged"
    with pytest.raises(CommandMissingError) as error:
        runner.run(["sbatch"])
    assert f"The command sbatch is not in {tmp_path}/own/bin:{tmp_path}/own/sbin. " in str(error.value)


@pytest.mark.parametrize("folder", ["absent/bin", "own/bin"])
def test_bin_dir_without_slurm_leaves_the_slurm_on_path_in_use(tmp_path, other_slurm, folder):
    install(tmp_path / "own/bin", "nvidia-smi")
    assert Runner(str(tmp_path / folder)).find("slurmctld") == f"{other_slurm}/slurmctld"


def test_other_slurm_is_not_used_once_bin_dir_has_vanished(tmp_path, other_slurm):
    runner = Runner(str(install(tmp_path / "own/bin", "scontrol")))
    (tmp_path / "own/bin/scontrol").unlink()
    assert runner.find("scontrol") is None
