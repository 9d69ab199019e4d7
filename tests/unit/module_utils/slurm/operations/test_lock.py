import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations import lock
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.admission import (
    Claim,
    admit,
    check_admission,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.lock import (
    PlaybookRun,
    keeping_lock,
    read_locks,
    release_lock,
)
from ansible_collections.hpcops.cluster.plugins.plugin_utils._engine.this_run import claim_of, this_run
from tests.cluster.harness.waiting import wait_until
from tests.support.paths import FIXTURES

ANN = PlaybookRun("ann@admin, process 7", "admin", "7:100", 600, "site")
BESIDE, ELSEWHERE = ANN._replace(name="bo", process="8:200"), ANN._replace(name="AWX job 5", machine="pod")


@pytest.fixture
def folder(tmp_path):
    admit(str(tmp_path), Claim(ANN))
    return str(tmp_path)


def holders(folder):
    return [found.run for found in read_locks(str(folder))]


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr("time.time", lambda: now + seconds)


@pytest.mark.parametrize("ask", [check_admission, admit])
@pytest.mark.parametrize("claim", [Claim(BESIDE), Claim(ELSEWHERE), Claim(ELSEWHERE, ended=["7:100"])])
def test_second_run_is_told_of_the_first(folder, ask, claim):
    with pytest.raises(RefusedError, match="Another run is changing this cluster: ann@admin, process 7, since 2"):
        ask(folder, claim)


def test_only_its_holder_releases_it(folder):
    release_lock(folder, BESIDE)
    assert holders(folder) == [ANN]
    release_lock(folder, ANN)
    assert os.listdir(folder) == []


def test_run_that_is_seen_to_have_ended_holds_nothing(folder):
    admit(folder, Claim(BESIDE, ended=["7:100"]))
    with pytest.raises(RefusedError, match=": bo, since"):
        admit(folder, Claim(ANN))


def test_lease_ends_unless_it_is_renewed_or_its_run_is_seen_alive(folder, monkeypatch):
    later(monkeypatch, 500)
    admit(folder, Claim(ANN))
    later(monkeypatch, 500)
    with pytest.raises(RefusedError, match="its lock ends in 2 minutes"):
        admit(folder, Claim(ELSEWHERE))
    later(monkeypatch, 101)
    with pytest.raises(RefusedError):
        admit(folder, Claim(BESIDE))
    admit(folder, Claim(ELSEWHERE))
    assert holders(folder) == [ELSEWHERE]


def test_of_many_runs_at_once_one_gets_it(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(admit, str(tmp_path), Claim(ANN._replace(process=str(n)))) for n in range(32)]
    assert [attempt.exception() for attempt in tries].count(None) == 1


def test_control_node_knows_whether_a_run_of_its_own_lives(monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        with monkeypatch.context() as patched:
            patched.setattr("multiprocessing.parent_process", lambda: other)
            holder = this_run("site")
        own = this_run("site")
        assert claim_of(own, [holder]).ended == []
        assert claim_of(own, [holder._replace(process=f"{other.pid}:1")]).ended == [f"{other.pid}:1"]
    assert claim_of(own, [holder]).ended == [holder.process]
    assert claim_of(own, [holder._replace(machine="other")]).ended == []


@pytest.mark.parametrize(("version", "operation"), [(1, "site"), (2, "backup")])
def test_stored_lock_is_read(tmp_path, version, operation):
    shutil.copy(FIXTURES / f"formats/lock-{version}.json", tmp_path / ".hpcops-lock.json")
    assert holders(tmp_path) == [ANN._replace(operation=operation)]


def test_lock_stays_held_through_a_step_that_outlasts_the_lease(folder, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.01)
    with keeping_lock(folder, ANN):
        later(monkeypatch, 7200)
        wait_until(lambda: read_locks(folder)[0].renewed_at == time.time(), "a renewal")
        with pytest.raises(RefusedError, match="its lock ends in 10 minutes"):
            admit(folder, Claim(ELSEWHERE))
    later(monkeypatch, 601)
    admit(folder, Claim(ELSEWHERE))


def test_step_of_a_run_that_has_lost_the_lock_does_not_renew_another_runs(folder, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.01)
    before = read_locks(folder)
    with keeping_lock(folder, ELSEWHERE):
        time.sleep(0.1)
    assert read_locks(folder) == before


def test_user_who_locks_every_readable_file_blocks_no_run(folder):
    with contextlib.ExitStack() as stack:
        for path in (folder, f"{folder}/.hpcops-lock.json"):
            descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        pool = ThreadPoolExecutor(1)
        pool.submit(admit, folder, Claim(ANN)).result(timeout=60)
        pool.submit(release_lock, folder, ANN).result(timeout=60)
    assert holders(folder) == []
    with lock.editing_locks(folder):
        assert [path.stat().st_mode & 0o777 for path in Path(folder).iterdir()] == [0o600]


def test_backup_inside_an_upgrade_leaves_the_upgrades_lock(tmp_path):
    upgrade, backup = ANN._replace(operation="upgrade"), ANN._replace(operation="backup")
    admit(str(tmp_path), Claim(upgrade))
    admit(str(tmp_path), Claim(backup))
    release_lock(str(tmp_path), backup)
    assert holders(tmp_path) == [upgrade]


def test_rolling_updates_each_hold_their_own_lock_and_a_killed_ones_is_removed(tmp_path):
    first, second = ANN._replace(operation="maintain"), BESIDE._replace(operation="maintain")
    for run in (first, second):
        admit(str(tmp_path), Claim(run))
    assert set(holders(tmp_path)) == {first, second}
    site = ANN._replace(process="9:300")
    admit(str(tmp_path), Claim(site, ended=[first.process]))
    assert set(holders(tmp_path)) == {second, site}


def test_operation_of_a_later_release_refuses_every_run(tmp_path):
    stored = json.loads((FIXTURES / "formats/lock-2.json").read_text())
    (tmp_path / ".hpcops-lock.json").write_text(json.dumps({**stored, "operation": "move"}))
    with pytest.raises(RefusedError, match="It runs move"):
        check_admission(str(tmp_path), Claim(BESIDE._replace(operation="drain")))


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), ("[]", "damaged"), ('{"format_version": 3}', "later")])
def test_one_that_cannot_be_read_stops_the_run(tmp_path, text, cause):
    (tmp_path / ".hpcops-lock.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        admit(str(tmp_path), Claim(ANN))


def test_run_of_another_user_is_alive_where_proc_hides_it(monkeypatch):
    own = this_run("site")

    def hidden(path):
        raise FileNotFoundError(path)

    monkeypatch.setattr(Path, "read_text", hidden)
    assert claim_of(own, [own]).ended == []


def test_lock_is_read_in_a_folder_that_cannot_be_listed(folder, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.delattr(os, "listdir")
    assert holders(folder) == [ANN]
