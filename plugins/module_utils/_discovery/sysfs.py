"""The kernel's /sys and /proc."""

import os
from typing import List

from .._hostlist import natural_key


class Sysfs:
    """Reads files below a root folder. A missing file reads as empty, because the kernel omits what it lacks."""

    def __init__(self, root: str) -> None:
        self._root = os.path.abspath(root)

    def path(self, name: str) -> str:
        return os.path.join(self._root, name)

    def read(self, name: str) -> str:
        try:
            with open(self.path(name), encoding="utf-8", errors="replace") as file:
                return file.read().strip()
        except FileNotFoundError:
            return ""

    def entries(self, name: str) -> List[str]:
        folder = self.path(name)
        names = os.listdir(folder) if os.path.isdir(folder) else []
        return [f"{name}/{entry}" for entry in sorted(names, key=natural_key)]
