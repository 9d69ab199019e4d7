"""A message that says to change an option names something that the playbook's user can set."""

import re

import pytest
import yaml

from tests.support import collection
from tests.support.paths import ROOT
from tests.support.run import run_module

MODULES = {f"hpcops.cluster.{module.name}": module.argument_spec() for module in collection.modules()}
GROUP = [
    f"hpcops.cluster.{name}"
    for name in yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["slurm"]
]
FILES = sorted([*ROOT.glob("playbooks/*.yml"), *ROOT.glob("roles/*/tasks/**/*.yml")])


def calls(entries, folder, defaults):
    """Each call of a module that runs commands, with the options that it gets."""
    for entry in entries:
        own = {**defaults, **next(iter(entry.get("module_defaults", {}).values()), {})}
        for key, value in entry.items():
            if key in ("tasks", "block", "rescue", "always"):
                yield from calls(value, folder, own)
            elif key.endswith(("include_tasks", "import_tasks")):
                path = folder / (value if isinstance(value, str) else value["file"])
                yield from calls(yaml.safe_load(path.read_text()) if path.exists() else (), folder, own)
            elif "option_names" in MODULES.get(key, ()):
                yield entry["name"], {**(own if key in GROUP else {}), **(value or {})}


def test_every_task_sets_its_timeout_and_bin_dir_from_the_variables_that_it_names():
    found = {}
    for path in FILES:
        for name, options in calls(yaml.safe_load(path.read_text()), path.parent, {}):
            names = options.get("option_names", {})
            fits = {"timeout", "bin_dir"} <= names.keys() and all(
                re.search(rf"\b{variable}\b", options.get(option, "")) for option, variable in names.items()
            )
            # A file that another includes gets its defaults from there.
            found[path.parent, name] = found.get((path.parent, name)) or fits
    assert {"report", "maintenance", "import", "verify"} <= {folder.parent.name for folder, _ in found}
    assert [task for task, fits in found.items() if not fits] == []


@pytest.mark.parametrize(("names", "shown"), [({}, "timeout"), ({"timeout": "report_timeout"}, "report_timeout")])
def test_command_that_hangs_names_what_to_raise(tmp_path, names, shown):
    (tmp_path / "scontrol").write_text("#!/bin/sh\nexec sleep 600\n")
    (tmp_path / "scontrol").chmod(0o755)
    options = {"name": "n1", "state": "resumed", "bin_dir": tmp_path, "timeout": 1, "option_names": names}
    assert run_module("slurm_node", succeeds=False, **options)["msg"].endswith(f"or raise {shown}.")
