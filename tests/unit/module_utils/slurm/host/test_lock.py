import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.lock import (
    Claim,
    Run,
    check_lock,
    read_lock,
    release_lock,
    take_lock,
)
from ansible_collections.hpcops.cluster.plugins.plugin_utils._this_run import claim_of_this_run
from tests.support.paths import FIXTURES

ANN = Run("ann@admin, process 7", "admin", "7:100", 600)
BESIDE, ELSEWHERE = ANN._replace(name="bo", process="8:200"), ANN._replace(name="AWX job 5", machine="pod")


@pytest.fixture
def folder(tmp_path):
    take_lock(str(tmp_path), Claim(ANN))
    return str(tmp_path)


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr("time.time", lambda: now + seconds)


@pytest.mark.parametrize("ask", [check_lock, take_lock])
@pytest.mark.parametrize("claim", [Claim(BESIDE), Claim(ELSEWHERE), Claim(ELSEWHERE, ended="7:100")])
def test_second_run_is_told_of_the_first(folder, ask, claim):
    with pytest.raises(RefusedError, match="Another run is changing this cluster: ann@admin, process 7, since 2"):
        ask(folder, claim)


def test_only_its_holder_releases_it(folder):
    release_lock(folder, BESIDE)
    assert read_lock(folder).run == ANN
    release_lock(folder, ANN)
    assert os.listdir(folder) == []


def test_run_that_is_seen_to_have_ended_holds_nothing(folder):
    take_lock(folder, Claim(BESIDE, ended="7:100"))
    with pytest.raises(RefusedError, match=": bo, since"):
        take_lock(folder, Claim(ANN))


def test_lease_ends_unless_it_is_renewed_or_its_run_is_seen_alive(folder, monkeypatch):
    later(monkeypatch, 500)
    take_lock(folder, Claim(ANN))
    later(monkeypatch, 500)
    with pytest.raises(RefusedError, match="its lock ends in 2 minutes"):
        take_lock(folder, Claim(ELSEWHERE))
    later(monkeypatch, 101)
    with pytest.raises(RefusedError):
        take_lock(folder, Claim(BESIDE, alive="7:100"))
    take_lock(folder, Claim(ELSEWHERE))
    assert read_lock(folder).run == ELSEWHERE


def test_of_many_runs_at_once_one_gets_it(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(take_lock, str(tmp_path), Claim(ANN._replace(process=str(n)))) for n in range(32)]
    assert [attempt.exception() for attempt in tries].count(None) == 1


def test_control_node_knows_whether_a_run_of_its_own_lives(monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        with monkeypatch.context() as patched:
            patched.setattr("os.getppid", lambda: other.pid)
            holder = claim_of_this_run(None, 1).run
        assert claim_of_this_run(holder, 1)[1:] == ("", holder.process)
        assert claim_of_this_run(holder._replace(process=f"{other.pid}:1"), 1).ended
        assert claim_of_this_run(holder._replace(machine="other"), 1)[1:] == ("", "")
    assert claim_of_this_run(holder, 1)[1:] == (holder.process, "")


def test_stored_lock_is_read(tmp_path):
    shutil.copy(FIXTURES / "formats/lock-1.json", tmp_path / ".hpcops-lock.json")
    assert read_lock(str(tmp_path)).run == ANN


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), ("[]", "damaged"), ('{"format_version": 2}', "later")])
def test_one_that_cannot_be_read_stops_the_run(tmp_path, text, cause):
    (tmp_path / ".hpcops-lock.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        take_lock(str(tmp_path), Claim(ANN))
