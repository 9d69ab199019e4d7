"""A made-up operation, added as one file, gets the lock, check mode, the resumption after a kill and the summary."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cluster.harness.waiting import wait_until
from tests.support.extending import Copy
from tests.support.paths import FIXTURES, ROOT
from tests.support.planning import declared
from tests.support.run import LOCAL_FILES_ONLY, ansible_env, play, playbook_argv, write_inventory

GREETING = """
from .._engine.host import module
from .._engine.steps import Step


def perform(run):
    folder, nodes = run.decide(lambda inventory: (inventory.variables()["work_dir"], inventory.layout.nodes))

    def shell(script):
        return module("ansible.builtin.command", argv=["sh", "-c", script], chdir=folder)

    greetings = {node: shell(f"echo {node} >> log; [ ! -e broken-{node} ]") for node in nodes}
    run.in_parallel(Step("Greet the node"), greetings)
    run.on_controller(Step("Wait at the gate"), shell("touch waiting; while [ -e gate ]; do sleep 0.1; done"))
    run.on_controller(Step("Say goodbye"), shell("echo goodbye >> log"))
    run.summary.next("Go home.")
"""
CRASHING = """
from .._engine.host import module
from .._engine.steps import Step


def perform(run):
    run.on_controller(Step("Crash"), module("hpcops.cluster.crashing"))
"""
CRASHING_MODULE = """#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

AnsibleModule({}).params["absent"]
"""
OFF = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": 1}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    found = Copy(tmp_path_factory.mktemp("copy"))
    found.playbook = found.add_operation("greeting", GREETING)
    return found


def inventory_in(folder, **n2):
    groups = {"slurm_controller": {"head": {}}, "slurm_compute": {"n1": declared(), "n2": {**declared(), **n2}}}
    (folder / "etc").mkdir(exist_ok=True)
    variables = {"slurm_cluster_name": "lab", "slurm_config_dir": folder / "etc", "work_dir": folder}
    return write_inventory(folder, groups, **LOCAL_FILES_ONLY, **variables)


def is_running(pid):
    path = Path(f"/proc/{pid}/cmdline")
    return path.exists() and bool(path.read_bytes())


def summary(played):
    return played.output.partition("SUMMARY\n")[2].partition("\n\n")[0].partition("\nok: ")[0].splitlines()


def test_check_mode_lists_the_steps_and_takes_none(copy, tmp_path):
    played = play(copy.playbook, inventory_in(tmp_path), "--check", env=copy.env)
    assert summary(played)[:4] == [
        "Would change:",
        "  - n[1-2]: greet the node",
        "  - head: wait at the gate",
        "  - head: say goodbye",
    ]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["etc", "inventory.yml"]


def test_killed_run_blocks_other_operations_and_is_resumed(copy, tmp_path):
    inventory = inventory_in(tmp_path)
    (tmp_path / "gate").touch()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    argv, env = playbook_argv(copy.playbook, inventory), ansible_env(**copy.env)
    with subprocess.Popen(argv, cwd=ROOT, env=env, start_new_session=True, **pipes) as first:
        try:
            wait_until((tmp_path / "waiting").exists, "the second step")
            assert "It runs greeting." in play("site.yml", inventory, succeeds=False).text
        finally:
            # The worker outlives this kill. It finishes the step that it has begun, and must then stop.
            workers = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().split()
            first.kill()
            first.wait()
            (tmp_path / "gate").unlink()
    wait_until(lambda: not any(map(is_running, workers)), "the worker to end")
    assert "A run of greeting was interrupted. Run it again first." in play("site.yml", inventory, succeeds=False).text

    played = play(copy.playbook, inventory, env=copy.env)
    assert sorted((tmp_path / "log").read_text().split()) == ["goodbye", "n1", "n2"]
    changes = ["Changed:", "  - head: wait at the gate", "  - head: say goodbye"]
    assert summary(played) == [*changes, "Left: nothing", "Next: Go home."]
    assert list((tmp_path / "etc").iterdir()) == []


def test_stored_progress_is_resumed(copy, tmp_path):
    inventory = inventory_in(tmp_path)
    shutil.copy(FIXTURES / "formats/progress-1.json", tmp_path / "etc/.hpcops-progress-greeting.json")
    assert json.loads((FIXTURES / "formats/progress-1.json").read_text())["format_version"] == 1
    play(copy.playbook, inventory, env=copy.env)
    assert (tmp_path / "log").read_text().split() == ["n2", "goodbye"]


def test_failed_step_ends_the_run_and_releases_the_lock(copy, tmp_path):
    (tmp_path / "broken-n1").touch()
    played = play(copy.playbook, inventory_in(tmp_path), succeeds=False, env=copy.env)
    assert summary(played)[:2] == [
        "Changed: n2: greet the node",
        'Left: n1 did not complete the step "Greet the node".',
    ]
    assert "n1: " in played.output.rpartition("fatal: ")[2]
    assert not (tmp_path / "waiting").exists()
    assert list((tmp_path / "etc").iterdir()) == []


def test_unreachable_host_is_listed_as_left(copy, tmp_path):
    played = play(copy.playbook, inventory_in(tmp_path, **OFF), env=copy.env)
    assert 'Left: n2 did not answer in the step "Greet the node".' in summary(played)


def test_step_that_crashes_fails_the_run(copy, tmp_path):
    (copy.root / "plugins/modules/crashing.py").write_text(CRASHING_MODULE)
    played = play(copy.add_operation("crashing", CRASHING), inventory_in(tmp_path), succeeds=False, env=copy.env)
    assert 'Left: head did not complete the step "Crash".' in summary(played)
