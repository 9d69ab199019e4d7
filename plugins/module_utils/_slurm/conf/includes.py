"""Resolves `Include` against texts in memory, for planned or earlier files that are not on the disk."""

import os
import re
from typing import Dict, List, Mapping, Optional, Tuple

from ..._errors import InputError
from .lines import MAX_MIB

_INCLUDE = re.compile(r"^[ \t]*include[ \t]+([^\s=#][^\s#]*)[ \t\r]*(#.*)?$", re.IGNORECASE | re.MULTILINE)
_CLUSTER_NAME = re.compile(r"^[ \t]*clustername[ \t]*=[ \t]*([^\s#]+)", re.IGNORECASE | re.MULTILINE)


class Inliner:
    """`texts` maps paths, absolute or relative to `folder`, to their text or None if absent. Other includes stay."""

    def __init__(self, folder: str, texts: Mapping[str, Optional[str]]) -> None:
        self._folder, self._texts = folder, texts
        self._names: Dict[str, str] = {os.path.normpath(os.path.join(folder, name)): name for name in texts}
        self.included: List[Tuple[str, str]] = []  # each file's name, and its path as written in the Include
        self._size = 0

    def text_of(self, name: str, parents: Tuple[str, ...] = ()) -> str:
        def replace(line: "re.Match[str]") -> str:
            found = self._find(line.group(1), name)
            if found is None:
                return line.group()
            if found in (*parents, name):
                raise InputError(f"{found} includes itself. Remove that Include.")
            if self._texts[found] is None:
                raise InputError(f"{name} includes {found}, which would not exist. Keep the file, or drop the Include.")
            self._size += len(self._texts[found] or "")
            if self._size > MAX_MIB << 20:
                raise InputError(f"{name} with its included files is larger than the limit of {MAX_MIB} MiB.")
            self.included.append((found, line.group(1)))
            return self.text_of(found, (*parents, name))

        return _INCLUDE.sub(replace, self._texts[name] or "")

    def _find(self, written: str, parent: str) -> Optional[str]:
        cluster = _CLUSTER_NAME.search(self._texts.get("slurm.conf") or "") if "%c" in written else None
        written = written.replace("%c", cluster.group(1).lower()) if cluster else written
        # Slurm 22.05 looks beside the including file, and 24.11 beside slurm.conf.
        places = (os.path.normpath(os.path.join(self._folder, at, written)) for at in ("", os.path.dirname(parent)))
        return next((self._names[place] for place in places if place in self._names), None)


def inlined(folder: str, texts: Mapping[str, Optional[str]], name: str = "slurm.conf") -> str:
    return Inliner(folder, texts).text_of(name) if texts.get(name) else ""
