"""The report's snapshots. They are on the control node, and a later report cannot recreate them."""

import os
import shutil
from collections.abc import Mapping

from ...module_utils._slurm.backup.archive import members
from ...module_utils._slurm.backup.manifest import Part


def snapshot_folder(variables: Mapping[str, object]) -> str:
    return os.path.abspath(os.path.expanduser(os.path.join(str(variables.get("report_dir") or "out"), "snapshots")))


def restore_snapshots(folder: str, part: Part, target: str) -> None:
    """Restore only the snapshots that are missing."""
    for member, content in members(folder, part.pieces, part.paths):
        path = os.path.join(target, os.path.basename(member.name))
        if content and not os.path.lexists(path):
            os.makedirs(target, exist_ok=True)
            with open(f"{path}.partial", "wb") as file:
                shutil.copyfileobj(content, file)
            os.rename(file.name, path)
