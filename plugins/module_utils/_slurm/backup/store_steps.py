"""The steps on backup_dir. The same code runs on the control node and on backup_host."""

import os
import pwd
from typing import Any, Dict, Mapping

from ..._errors import InputError
from ..host.effective_user import as_user
from .manifest import Manifest
from .space import disk_of
from .store import Store

STEPS = ("begin", "finish", "abandon", "open")


def take_store_step(step: str, request: Mapping[str, Any], uid: int, check_mode: bool) -> Dict[str, object]:
    """Runs as the user `uid`, who transfers the files."""
    folder = request["dir"]
    if folder == "~" or folder.startswith("~/"):
        folder = pwd.getpwuid(uid).pw_dir + folder[1:]
    store, name = Store(os.path.abspath(folder), request["cluster"]), request["name"]
    try:
        with as_user(uid):
            if step == "open":
                name = store.find(name)
                return {"name": name, "path": store.path(name), "manifest": store.verified(name).as_dict()}
            if step == "finish":
                store.finish(name, Manifest.from_dict(request["manifest"]))
                return {"path": store.path(name), "pruned": store.prune(request["keep"], name)}
            if not check_mode:
                (store.begin if step == "begin" else store.remove_unfinished)(name)
            return {"path": store.partial(name), "disk": disk_of(store.folder)._asdict()}
    except OSError as error:
        raise InputError(
            f"{error.filename or store.folder}: {error.strerror}. backup_dir must be a folder with free space that is "
            f"accessible to the user with the id {uid}."
        ) from error
