"""Running the collection's code and this harness in a sandbox's own Python, which is far cheaper than Ansible."""

import shutil
from pathlib import Path

import ansible.module_utils

from tests.support.paths import ROOT


def copy_code_into(sandbox):
    """`python3 -m tests.cluster.harness.NAME` then works there."""
    no_bytecode = shutil.ignore_patterns("__pycache__")
    collection = sandbox.work / "ansible_collections/hpcops/cluster"
    shutil.copytree(ROOT / "plugins/module_utils", collection / "plugins/module_utils", ignore=no_bytecode)
    shutil.copytree(ROOT / "tests/cluster/harness", sandbox.work / "tests/cluster/harness", ignore=no_bytecode)
    shutil.copytree(Path(ansible.module_utils.__path__[0]), sandbox.work / "ansible/module_utils", ignore=no_bytecode)
    (sandbox.work / "ansible/__init__.py").touch()
