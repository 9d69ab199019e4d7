"""Every pair of operations, with the first one running and with it killed. The manual has the expected verdicts."""

import itertools
import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations import unfinished
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.admission import (
    BusyError,
    Claim,
    admit,
    check_admission,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.lock import PlaybookRun
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.table import OPERATIONS
from tests.support.operations import documented_verdict
from tests.support.paths import FIXTURES

PAIRS = list(itertools.product(OPERATIONS, repeat=2))
JOURNALS = {
    "site": ("change-2.json", ".hpcops-change.json"),
    "restore": ("restore-1.json", "restore.json"),
    "upgrade": ("upgrade-1.json", ".hpcops-upgrade.json"),
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Begin an operation as process 1 of the control node `admin`, and write the journal that it keeps."""
    monkeypatch.setattr(unfinished, "RESTORE_JOURNAL", str(tmp_path / "restore.json"))

    def start(operation):
        admit(str(tmp_path), Claim(PlaybookRun("first", "admin", "1:1", 600, operation)))
        if operation in JOURNALS:
            fixture, name = JOURNALS[operation]
            shutil.copy(FIXTURES / "formats" / fixture, tmp_path / name)

    return start


def verdicts(folder, claim):
    """What check mode and a real run do."""
    found = set()
    for ask in (check_admission, admit):
        try:
            ask(str(folder), claim)
            found.add("proceeds")
        except RefusedError as error:
            found.add("waits" if isinstance(error, BusyError) and error.busy.waits else "refused")
    return found


@pytest.mark.parametrize("machine", ["admin", "pod"])
@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_second_operation_beside_a_running_one(start, tmp_path, first, second, machine):
    start(first)
    claim = Claim(PlaybookRun("second", machine, "2:2", 600, second))
    assert verdicts(tmp_path, claim) == {documented_verdict("Running", first, second)}


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_second_operation_after_a_killed_one(start, tmp_path, first, second):
    start(first)
    claim = Claim(PlaybookRun("second", "admin", "2:2", 600, second), ended=["1:1"])
    assert verdicts(tmp_path, claim) == {documented_verdict("Unfinished", first, second)}


def test_backup_is_refused_during_a_conversion_that_outlasts_the_lease(start, tmp_path, monkeypatch):
    start("upgrade")
    monkeypatch.setattr("time.time", lambda: 1 << 40)
    with pytest.raises(RefusedError, match=r"is not finished. Run upgrade.yml with upgrade_version=\d"):
        admit(str(tmp_path), Claim(PlaybookRun("nightly", "pod", "2:2", 600, "backup")))


def test_damaged_progress_of_an_upgrade_stops_a_backup_and_no_drain(start, tmp_path):
    (tmp_path / ".hpcops-upgrade.json").write_text("{")
    start("drain")
    with pytest.raises(InputError, match="is damaged"):
        start("backup")
