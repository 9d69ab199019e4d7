"""Turns what import.yml has read into an inventory."""

import base64
import os
from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import RefusedError
from ..modules._slurm_import import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import plain
from ..plugin_utils._import.choosing import choose
from ..plugin_utils._import.inventory_files import inventory_files
from ..plugin_utils._import.other_files import VARIABLES_FILE, other_files
from ..plugin_utils._import.schema import ConfigInfo
from ..plugin_utils._import.site import Site
from ..plugin_utils._import.writing import InventoryFolder


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        host, folder = str(task_vars["inventory_hostname"]), options["folder"]
        info = plain({key: task_vars["__import_info"][key] for key in ConfigInfo.__annotations__})
        site = Site(info, host, task_vars["hostvars"], task_vars["groups"])
        choice = choose(site)
        if options["step"] == "choose":
            wanted = choice.to_copy().items()
            copies = [{"host": name, "folder": site.own[name]["folder"], "files": files} for name, files in wanted]
            return {"changed": False, "copies": copies}
        texts, notes = inventory_files(site, options["accounts"])
        others = other_files(site, choice, _copies(task_vars["__import_copied"]), folder)
        if "slurm_files" in task_vars["hostvars"][host] and not os.path.exists(os.path.join(folder, VARIABLES_FILE)):
            notes.append(f"slurm_files is already set. Merge it with any in {VARIABLES_FILE}: only one list is used.")
        try:
            inventory = InventoryFolder(folder, texts, others.texts, options["overwrite"])
            if not self._task.check_mode:
                inventory.write()
        except OSError as error:
            raise RefusedError(f"The inventory cannot be written: {error}. Choose another import_dir.") from error
        shown = {"diff": [write.diff() for write in inventory.writes]} if self._task.diff else {}
        return {"changed": bool(inventory.writes), "notes": notes + others.notes, **shown}


def _copies(registered: Mapping[str, Any]) -> dict[str, str]:
    texts = {}
    for result in registered.get("results", ()):
        if "copies" not in result:
            raise RefusedError(f"Nothing was written. {result['item']['host']} returned no files: {result.get('msg')}")
        for checksum, data in result["copies"].items():
            texts[str(checksum)] = base64.b64decode(data).decode("utf-8", "surrogateescape")
    return texts
