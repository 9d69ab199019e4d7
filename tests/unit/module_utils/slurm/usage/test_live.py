"""The collectors' columns determine the sacct command."""

import os

import pytest

CONFIG = "SLURM_VERSION = 24.11.5\nAccountingStorageType = accounting_storage/slurmdbd"
BASE = "--format=JobID,Account,User,Partition,QOS,State,Start,End,ElapsedRaw,AllocTRES,JobIDRaw,Submit,Suspended"


@pytest.mark.parametrize(
    ("tres", "options", "more_columns", "reads_steps"),
    [
        ("gres/gpu,gres/gpuutil", {}, ",TRESUsageInTot,Eligible,TotalCPU,Timelimit", True),
        ("gres/gpu,gres/gpuutil", {"low_gpu_utilization": 0}, ",Eligible,Timelimit", False),
        ("gres/gpu,gres/gpuutil", {"steps": False}, ",Eligible,Timelimit", False),
        ("gres/gpu", {"low_gpu_utilization": 0, "steps": True}, ",Eligible,TotalCPU,TRESUsageInTot,Timelimit", True),
        ("gres/gpu", {"job_ids": ["7"], "low_gpu_utilization": 0}, ",TRESUsageInTot,Eligible,Timelimit,ReqTRES", True),
    ],
)
def test_steps_are_read_only_where_a_figure_needs_them(
    usage, tmp_path, monkeypatch, tres, options, more_columns, reads_steps
):
    config = f"{CONFIG}\nAccountingStorageTRES = {tres}"
    for name, script in {
        "scontrol": f"echo '{config}'",
        "sacct": 'echo "$@" > "$0.words"',
        **dict.fromkeys(("sacctmgr", "squeue", "sdiag"), ""),
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    usage(**options)

    words = (tmp_path / "sacct.words").read_text().split()
    assert (words[-1], "--allocations" not in words) == (f"{BASE}{more_columns},ReservationId", reads_steps)
