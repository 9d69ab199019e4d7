"""Runs the collection's playbooks, from this checkout or from the one that HPCOPS_RANDOM_CHECKOUT names."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from tests.support.interrupting import kill_run
from tests.support.paths import ROOT
from tests.support.run import Played, ansible_env, play, playbook_argv

CHECKOUT = Path(os.environ.get("HPCOPS_RANDOM_CHECKOUT") or ROOT).resolve()
_ENV = {} if CHECKOUT == ROOT else {"ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg")}


class Command(NamedTuple):
    playbook: str
    variables: Mapping = MappingProxyType({})
    options: tuple = ()

    def __str__(self):
        return " ".join([self.playbook, *self.options, *(f"{key}={value}" for key, value in self.variables.items())])

    def adding(self, *options, **variables):
        return Command(self.playbook, {**self.variables, **variables}, (*self.options, *options))

    def run(self, inventory):
        path = CHECKOUT / "playbooks" / self.playbook
        return play(path, inventory, *self.options, variables=self.variables, succeeds=None, env=_ENV)

    def run_and_kill(self, inventory, tasks, seconds):
        """Kill the run this many seconds after it has begun this many tasks, unless it has ended by then."""
        argv = playbook_argv(CHECKOUT / "playbooks" / self.playbook, inventory, *self.options, variables=self.variables)
        env = ansible_env(PYTHONUNBUFFERED="1", **_ENV)
        with tempfile.NamedTemporaryFile() as log:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            with subprocess.Popen(argv, cwd=ROOT, env=env, start_new_session=True, **pipes) as process:
                while process.poll() is None and Path(log.name).read_text().count("TASK [") < tasks:
                    time.sleep(0.1)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(seconds)
                if process.poll() is None:
                    kill_run(process)
            return Played(process.returncode, Path(log.name).read_text())
