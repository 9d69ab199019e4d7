"""The public interface as lines of text. `python -m tests.support.interface` adds new ones to the snapshot.

It never removes a line: what was released must keep working.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.support import collection
from tests.support.paths import FIXTURES, ROOT
from tests.support.run import play

SNAPSHOT = FIXTURES / "public_interface.txt"
# These hold the results of modules, whose keys are listed with the modules.
_MODULE_RESULTS = ("slurm", "usage", "budgets")


def recorded():
    return set(SNAPSHOT.read_text().splitlines())


def declared():
    """What the documentation and the argument specs promise."""
    lines = {f"playbook {path.stem}" for path in collection.playbooks()}
    for plugin in collection.plugins():
        if plugin.is_public:
            lines.add(str(plugin))
            lines.update(_entries(f"{plugin} option ", plugin.options()))
            lines.update(_entries(f"{plugin} returns ", plugin.section("RETURN")))
    for role in collection.roles():
        for name, entry in collection.entry_points(role).items():
            lines.add(f"roles/{role.name} entry {name}")
            lines.update(_entries(f"roles/{role.name} variable ", entry.get("options")))
    return lines


def reported():
    """The files, keys, columns and metrics of the demo's report."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        play("report.yml", ROOT / "examples/demo/inventory.yml", variables={"demo_out": folder})
        document = json.loads((folder / "report.json").read_text())
        lines = {f"report {path.name}" for path in folder.iterdir()}
        lines.add(f"report report.json schema_version={document['schema_version']}")
        lines.update(f"report report.json {key}" for key in _keys(document))
        metrics = re.findall(r"^# TYPE (.*)", (folder / "report.prom").read_text(), re.MULTILINE)
        lines.update(f"report report.prom {metric}" for metric in metrics)
        for path in folder.glob("*.csv"):
            header = path.read_text(encoding="utf-8-sig").splitlines()[0]
            lines.update(f"report {path.name} {column}" for column in header.split(","))
    return lines


def _entries(prefix, entries):
    for name, entry in (entries or {}).items():
        if not name.startswith("__"):
            yield from (f"{prefix}{spelling}" for spelling in (name, *entry.get("aliases", ())))
            yield from (f"{prefix}{name}={choice}" for choice in entry.get("choices", ()))
            for nested in ("suboptions", "options", "contains"):
                yield from _entries(f"{prefix}{name}.", entry.get(nested))


def _keys(data):
    for entry in data if isinstance(data, list) else [data]:
        for key, value in entry.items() if isinstance(entry, dict) else ():
            yield key
            if key not in _MODULE_RESULTS:
                yield from (f"{key}.{inner}" for inner in _keys(value))


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "collections"))
    old = recorded()
    added = (declared() | reported()) - old
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(old | added)))
    print(f"Added {len(added)} lines to {SNAPSHOT.relative_to(ROOT)}.")
