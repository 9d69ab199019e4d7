"""The plan, kept in files for the run's later tasks. As a task's result, its secrets would show with -v."""

import json
import tempfile
from pathlib import Path

from ansible import constants

from ..module_utils._slurm.change.plan import Plan


def store_plan(plan: Plan) -> str:
    """Returns their folder, which only this user can read, and which Ansible removes when the run ends."""
    folder, document = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)), plan.as_dict()
    for name, content in (("plan", document), ("files", document["files"]), ("slurm_conf", plan.slurm_conf)):
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="ascii")
    return str(folder)


def load_plan(folder: str) -> Plan:
    return Plan.from_dict(json.loads(Path(folder, "plan.json").read_text(encoding="ascii")))
