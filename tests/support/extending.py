"""A copy of the collection with a made-up file, daemon or operation, added as CONTRIBUTING.md says."""

import shutil

import yaml

from tests.support.paths import ROOT

GREETING = """
from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile


def render(cluster):
    text = f"#!/bin/sh\\necho {cluster.spec.name} has {len(cluster.nodes)} nodes\\n"
    yield ManagedFile("scripts/greeting", text, mode=0o755, roles=["compute"], on_change=NOTHING)
"""
MADEUPD = """
from .daemon import Daemon

MADEUPD = Daemon("madeupd", roles=("compute",), packages=dict.fromkeys(("SchedMD", "Debian", "RPM"), "madeupd"))
"""


class Copy:
    def __init__(self, folder):
        self.root = folder / "ansible_collections/hpcops/cluster"
        for name in ("plugins", "roles", "playbooks", "meta"):
            shutil.copytree(ROOT / name, self.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        self.site = self.root / "playbooks/site.yml"
        self.env = {"ANSIBLE_COLLECTIONS_PATH": str(folder)}

    def add_managed_file(self):
        self._add("plugin_utils/_planning/files/greeting.py", GREETING, '    "greeting",', before='    "cgroup_conf",')

    def add_daemon(self):
        self._add(
            "module_utils/_slurm/daemons/madeupd.py", MADEUPD, "from .madeupd import MADEUPD", before="from .slurmctld"
        )

    def add_operation(self, name, text, hosts="all"):
        """One new file. Return a playbook that runs the operation."""
        (self.root / f"plugins/plugin_utils/_operations/{name}.py").write_text(text)
        task = {"import_role": {"name": "hpcops.cluster.operation"}, "vars": {"__operation_name": name}}
        playbook = self.root / f"playbooks/{name}.yml"
        playbook.write_text(yaml.safe_dump([{"hosts": hosts, "gather_facts": False, "tasks": [task]}]))
        return playbook

    def _add(self, name, text, line, before):
        """One new file, and one line in the registry beside it."""
        path = self.root / "plugins" / name
        path.write_text(text)
        registry = path.with_name("registry.py")
        assert registry.read_text().count(before) == 1
        registry.write_text(registry.read_text().replace(before, f"{line}\n{before}"))
