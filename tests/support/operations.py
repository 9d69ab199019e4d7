"""The manual's tables of which operation may run beside which, and the lock of a run that is not this one."""

import json
import re
import time

from tests.support.paths import FIXTURES, ROOT


def documented_verdict(table, first, second):
    """`table` is `Running` or `Unfinished`. An operation without a row blocks nothing."""
    text = re.search(rf"^\| {table} \|.*?\n\n", (ROOT / "docs/changes.md").read_text(), re.MULTILINE | re.DOTALL)[0]
    header, _, *rows = (line.replace("|", " ").split() for line in text.strip().splitlines())
    return next((row[header.index(second)] for row in rows if row[0] == first), "proceeds")


def hold_lock(config_dir, operation):
    """Write the lock of a run on another control node, and return its path."""
    stored = json.loads((FIXTURES / "formats/lock-2.json").read_text())
    path = config_dir / ".hpcops-lock.json"
    path.write_text(json.dumps({**stored, "operation": operation, "renewed_at": time.time()}))
    return path
