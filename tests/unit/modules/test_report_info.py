"""A part of the report that fails leaves the other parts readable."""

from pathlib import Path

import pytest

from tests.cluster.harness.waiting import wait_until
from tests.support.paths import REPLAYED_SLURM
from tests.support.run import run_module


@pytest.fixture
def read(tmp_path):
    """Run the module on the recorded cluster, with some commands replaced by shell scripts."""

    def run(**scripts):
        for mock in REPLAYED_SLURM.iterdir():
            script = scripts.get(mock.name, f'exec "{mock}" "$@"')
            (tmp_path / mock.name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / mock.name).chmod(0o755)
        options = {"facts": {"max_jobs": 1}, "usage": {"since": "now-30days"}}
        return run_module("_report_info", bin_dir=tmp_path, config_dir=tmp_path, **options)

    return run


@pytest.mark.parametrize(
    ("sacct", "message"), [("echo no database >&2; exit 1", "no database"), ("kill -KILL $PPID", "ended early")]
)
def test_facts_are_returned_when_usage_fails(read, sacct, message):
    result = read(sacct=sacct)
    assert result["ansible_facts"]["slurm"]["cluster_name"] == "demo"
    assert message in result["parts"]["usage"]["msg"]


def test_the_usage_query_is_ended_when_the_facts_fail(read, tmp_path):
    pid_file = tmp_path / "sacct.pid"
    result = read(
        sacct=f"sleep 0.2; echo $$ > {pid_file}; exec sleep 3600",
        squeue=f'case "$*" in *--states=all*) exec {REPLAYED_SLURM}/squeue "$@";; esac; '  # the usage query's call
        f"until [ -s {pid_file} ]; do sleep 0.05; done; echo no queue >&2; exit 1",
    )
    assert "no queue" in result["msg"]
    assert result["parts"] == {"last": {}}
    wait_until(lambda: not Path("/proc", pid_file.read_text().strip()).exists(), "sacct to end")
