"""What the collection holds, found by looking, so that a new plugin or role is tested without being listed."""

import ast
import importlib
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml
from ansible.module_utils.common.yaml import SafeLoader

from tests.support.paths import ROOT

PACKAGE = "ansible_collections.hpcops.cluster.plugins"


class Plugin(NamedTuple):
    kind: str  # its folder under plugins/
    name: str
    path: Path  # where its documentation is

    def __str__(self):
        return f"{self.kind}/{self.name}"

    @property
    def is_public(self):
        return not self.name.startswith("_")

    def section(self, name):
        """DOCUMENTATION, EXAMPLES or RETURN as data. None where it is missing."""
        text = _sections(self.path).get(name)
        return yaml.load(text, SafeLoader) if isinstance(text, str) else text

    def options(self):
        """The documented options, with those of our own fragments."""
        documentation = self.section("DOCUMENTATION")
        fragments = documentation.get("extends_documentation_fragment", [])
        options = {}
        for fragment in [fragments] if isinstance(fragments, str) else fragments:
            if fragment.startswith("hpcops.cluster."):
                source = importlib.import_module(f"{PACKAGE}.doc_fragments.{fragment.rpartition('.')[2]}")
                options.update(yaml.safe_load(source.ModuleDocFragment.DOCUMENTATION)["options"])
        for name, option in (documentation.get("options") or {}).items():
            options[name] = {**options.get(name, {}), **option}
        return options

    def argument_spec(self):
        return importlib.import_module(f"{PACKAGE}.modules.{self.name}").ARGUMENT_SPEC


def _plugins(kind):
    return [Plugin(kind, path.stem, path) for path in sorted(ROOT.glob(f"plugins/{kind}/*.py"))]


def modules():
    return _plugins("modules")


def filters():
    found = []
    for source in _plugins("filter"):
        for name in importlib.import_module(f"{PACKAGE}.filter.{source.name}").FilterModule().filters():
            beside = source.path.with_name(f"{name}.yml")
            found.append(Plugin("filter", name, beside if beside.exists() else source.path))
    return found


def plugins():
    return [*modules(), *filters(), *_plugins("inventory")]


def copy_checkout(folder):
    """The working tree as a fresh clone has it."""
    return shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "out", "__pycache__"))


def roles():
    """The public roles. The role `operation` is the engine's, and has no variables of its own."""
    return sorted(path.parent for path in ROOT.glob("roles/*/tasks") if path.parent.name != "operation")


def entry_points(role):
    return yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]


def playbooks():
    return sorted(ROOT.glob("playbooks/*.yml"))


@cache
def _sections(path):
    if path.suffix == ".yml":
        return yaml.safe_load(path.read_text())
    return {
        node.targets[0].id: node.value.value
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    }
