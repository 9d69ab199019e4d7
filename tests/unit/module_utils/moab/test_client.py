import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, CommandMissingError
from ansible_collections.hpcops.cluster.plugins.module_utils._moab import client
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner

ANSWER = "echo '<Data><rsv Name=\"r.1\"/></Data>'"
PASSING_FAULTS = [
    "echo '<Data><rsv Na'",
    "true",
    "echo 'ERROR:    client timed out after 30 seconds' >&2; exit 1",
    "echo 'ERROR:    client timed out after 30 seconds'",
]


@pytest.fixture
def moab(tmp_path, monkeypatch):
    """A client whose mdiag runs each of these shell commands in turn, and the last from then on."""
    monkeypatch.setattr(client, "_PAUSE_SECONDS", 0)

    def moab(*turns, timeout=60):
        cases = "".join(f"{number}) {turn} ;;\n" for number, turn in enumerate(turns[:-1], 1))
        script = f'#!/bin/sh\necho >> "$0.calls"\ncase $(wc -l < "$0.calls") in\n{cases}*) {turns[-1]} ;;\nesac\n'
        (tmp_path / "mdiag").write_text(script)
        (tmp_path / "mdiag").chmod(0o755)
        return client.MoabClient(Runner(str(tmp_path), timeout), retries=2)

    moab.calls = lambda: len((tmp_path / "mdiag.calls").read_text())
    return moab


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_time_outs_and_cut_off_replies_are_retried(moab, fault):
    assert [entry.name for entry in moab(fault, fault, ANSWER).reservations(None)] == ["r.1"]


def test_command_that_hangs_is_stopped_and_retried(moab):
    assert [entry.name for entry in moab("sleep 600", ANSWER, timeout=1).reservations(None)] == ["r.1"]


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_retries_end(moab, fault):
    with pytest.raises(ClusterError, match=r"no complete answer in 3 attempt.*mdiag --xml -r"):
        moab(fault).reservations(None)
    assert moab.calls() == 3


@pytest.mark.parametrize(
    "refusal",
    [
        "echo 'ERROR: user is not authorized' >&2; exit 1",
        "echo 'ERROR: user is not authorized'",
        "echo '<Data></Data>'; echo 'ERROR: user is not authorized' >&2",
        "echo '<Data><Error>user is not authorized</Error></Data>'",
        "echo 'ERROR: user timeout is not authorized' >&2; exit 1",
    ],
)
def test_refusal_fails_at_once_in_moabs_words(moab, refusal):
    with pytest.raises(ClusterError, match="not authorized"):
        moab(refusal, ANSWER).reservations(None)
    assert moab.calls() == 1


def test_warning_on_stderr_does_not_spoil_an_answer(moab):
    assert len(moab(f"echo 'WARNING: licence expires soon' >&2; {ANSWER}").reservations(None)) == 1


def test_missing_command_is_not_retried(moab):
    with pytest.raises(CommandMissingError, match="checknode"):
        moab(ANSWER).nodes(None)
