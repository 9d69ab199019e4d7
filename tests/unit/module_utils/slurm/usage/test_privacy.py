"""Slurm 26.05 shows PrivateData=none for a slurmdbd that hides jobs, as the capture does."""

import os
import pwd

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.dbd_config import DbdConfig
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.privacy import noting_hidden_jobs
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.records import JobRun, allocation
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.viewer import Viewer
from tests.support.paths import FIXTURES


@pytest.mark.parametrize(
    ("privileges", "owners", "noted"),
    [
        ("None|", [], True),
        ("None|", ["bin", "bin"], True),
        ("None|", ["bin", "daemon", "sys", "bin"], False),
        ("None|physics", ["bin", "daemon"], True),
        ("Operator|", ["bin"], False),
    ],
    ids=["no jobs", "own jobs", "others' jobs", "coordinator", "operator"],
)
def test_note_is_kept_unless_hidden_jobs_are_ruled_out(tmp_path, monkeypatch, privileges, owners, noted):
    monkeypatch.setattr(os, "geteuid", lambda: pwd.getpwnam("bin").pw_uid)
    config = FIXTURES / "workload/26.05/sacctmgr-config.txt"
    (tmp_path / "sacctmgr").write_text(f"#!/bin/sh\n[ $2 = config ] && cat '{config}' || echo '{privileges}'\n")
    (tmp_path / "sacctmgr").chmod(0o755)
    runs = [
        JobRun("1", "physics", owner, "all", "normal", "COMPLETED", 1, 2, 1, allocation("cpu=1")) for owner in owners
    ]
    notes, slurm = [], SlurmClient(Runner(str(tmp_path)))

    assert list(noting_hidden_jobs(Viewer(slurm, DbdConfig(slurm)), iter(runs), notes)) == runs

    assert ["may be missing" in note for note in notes] == ([True] if noted else [])
