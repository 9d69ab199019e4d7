"""Files that pass data between the tasks of a run. In a task's result, -v would print the secrets.

Only the current user can read the folder, and Ansible removes the folder when the run ends.
"""

import hashlib
import json
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ansible import constants

from ..module_utils._slurm.change.plan import Plan


def store_plan(plan: Plan, roles: Mapping[str, Sequence[str]]) -> str:
    """Write the plan, and one file list for each host in `roles`, to a new folder. Return the folder."""
    folder = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))

    def store(name: str, content: object) -> Path:
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="ascii")
        return folder / f"{name}.json"

    store("whole", plan.as_dict())
    store("plan", plan.for_primary().as_dict())
    store("slurm_conf", plan.slurm_conf)
    lists: dict[object, Path] = {}
    for host, own_roles in roles.items():
        files = plan.files_of(host, own_roles)
        kind = tuple((file.name, file.text) for file in files)
        if kind not in lists:
            lists[kind] = store(f"files-{len(lists)}", [file.as_dict() for file in files])
        (folder / _file_of(host)).symlink_to(lists[kind])
    return str(folder)


def load_plan(folder: str) -> Plan:
    return Plan.from_dict(json.loads(Path(folder, "whole.json").read_text(encoding="ascii")))


def rendered_file(host: str) -> Path:
    """The file that holds the templates that the host's survey rendered."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"hpcops-rendered-{_file_of(host)}")


def survey_key() -> str:
    """No lock is needed: the first caller is the primary controller's survey, which runs alone."""
    path = Path(constants.DEFAULT_LOCAL_TMP, "hpcops-survey-key")
    if not path.exists():
        path.write_text(secrets.token_hex())
    return path.read_text()


def _file_of(host: str) -> str:
    """The name must match the result of Ansible's `checksum` filter."""
    return f"{hashlib.sha1(host.encode(), usedforsecurity=False).hexdigest()}.json"
