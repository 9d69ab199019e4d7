"""Running playbooks and modules as a user does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support import bytecode, fork_server
from tests.support.paths import REPLAYED_SLURM, ROOT

BIN = Path(sys.executable).parent
# The variables of hosts that are this machine. Their only Slurm is the commands that replay a recording.
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "slurm_bin_dir": REPLAYED_SLURM}
LOCAL_FILES_ONLY = {**LOCAL, "slurm_manage_packages": False, "slurm_manage_services": False}


class Played(NamedTuple):
    rc: int
    output: str

    @property
    def text(self):
        """The output on one line, since Ansible wraps long messages."""
        return " ".join(self.output.split())

    @property
    def changed(self):
        """Changed tasks over all hosts, from the recap."""
        counts = re.findall(r" changed=(\d+) ", self.output.rpartition("PLAY RECAP")[2])
        assert counts, self.output
        return sum(map(int, counts))


def ansible_env(**extra):
    return {
        **{key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")},
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"),
        "ANSIBLE_NOCOLOR": "1",
        "LC_ALL": "C.UTF-8",
        **extra,
    }


def write_inventory(folder, groups, **variables):
    """`groups` maps each group to its hosts, and each host to its variables. `variables` are for all."""
    path = Path(folder) / "inventory.yml"
    children = {group: {"hosts": hosts} for group, hosts in groups.items()}
    plain = json.loads(json.dumps({"all": {"vars": variables, "children": children}}, default=str))
    path.write_text(yaml.safe_dump(plain, sort_keys=False))
    return path


def playbook_argv(playbook, inventory, *options, variables=None, core=BIN):
    extra = ["-e", json.dumps(variables, default=str)] if variables else []
    return [str(word) for word in (core / "ansible-playbook", "-i", inventory, playbook, *options, *extra)]


def play(playbook, inventory, *options, variables=None, succeeds=True, env=None, core=BIN):
    """Run a playbook from the project's root, with the Ansible in the folder `core`.

    `succeeds` is what must happen; None accepts either.
    """
    argv = playbook_argv(playbook, inventory, *options, variables=variables, core=core)
    if core == BIN and _may_fork(env):
        done = fork_server.run("ansible.cli.playbook", argv, cwd=ROOT, env=ansible_env(), joined=True)
    else:
        done = _start(argv, cwd=ROOT, env=ansible_env(**(env or {})), stdin=subprocess.DEVNULL, joined=True)
    return _played(done, succeeds)


def play_plainly(playbook, inventory, *options, succeeds=True, env=None):
    """As `play`, but exactly as a user runs it: in a new process, and without the tests' start-up file."""
    env = {name: value for name, value in ansible_env(**(env or {})).items() if name not in bytecode.VARIABLES}
    argv = playbook_argv(playbook, inventory, *options)
    return _played(_start(argv, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, joined=True), succeeds)


def run_module(module, /, *, check_mode=False, diff=False, succeeds=True, env=None, **options):
    """Run one of our modules in its own process, without Ansible around it, and return its result."""
    arguments = {**options, "_ansible_check_mode": check_mode, "_ansible_diff": diff}
    argv = ["-m", f"ansible_collections.hpcops.cluster.plugins.modules.{module}"]
    text = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, default=str)
    usual = {**os.environ, "PYTHONPATH": bytecode.python_path(ROOT / "collections")}
    if _may_fork(env):
        done = fork_server.run("ansible.module_utils.basic", argv, cwd=Path.cwd(), env=usual, stdin=text)
    else:
        done = _start([sys.executable, *argv], env={**usual, **(env or {})}, input=text)
    assert "Traceback" not in done.stderr, done.stderr
    result = json.loads(done.stdout)
    assert "Internal error" not in result.get("msg", ""), result
    assert succeeds in (None, not result.get("failed")), result
    return result


def run_step(module, function, *arguments, **options):
    """Run one step of an operation as `run_module` runs a module. The result's `value` is what the step returns."""
    from ansible_collections.hpcops.cluster.plugins.module_utils import _records
    from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.step import Request

    request = Request(_records.name_of(function), arguments, {})
    result = run_module(module, request=_records.dumps(request), **options)
    return {**result, "value": _records.loads(result.get("value", "null"))}


def _played(done, succeeds):
    assert succeeds in (None, done.returncode == 0), f"exit status {done.returncode}\n{done.stdout}"
    assert "Internal error" not in done.stdout, done.stdout
    return Played(done.returncode, done.stdout)


def _may_fork(env):
    """A test's own variables may be ones that are read at the start, and a benchmark must count the start."""
    return not env and "PYTEST_CURRENT_TEST" in os.environ


def _start(argv, joined=False, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT if joined else subprocess.PIPE}
    return subprocess.run(argv, encoding="utf-8", errors="replace", timeout=fork_server.TIMEOUT, **streams, **options)
