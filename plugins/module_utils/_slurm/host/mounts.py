"""Whether a file is this host's alone. Where that is not sure, it counts as shared."""

import os
import re
from typing import NamedTuple

from .files import read_text

_LOCAL = re.compile(r"ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|tmpfs|ramfs|rootfs|overlay")


class Mounts(NamedTuple):
    mountinfo: str  # as in /proc
    exports: str  # the NFS server's etab

    def how_shared(self, path: str) -> str:
        """Words that follow the path, or nothing for one that no other host can have."""
        path, point, is_local, kind = os.path.realpath(path), "", False, ""
        for line in self.mountinfo.splitlines():
            mount, _, source = (part.split(" ") for part in line.partition(" - "))
            root, at = _unescaped(mount[3]), _unescaped(mount[4])
            # Of two at one place, the later hides the earlier.
            if _is_under(path, at) and len(at) >= len(point):
                is_whole = "/" in (root, at) or f"subvol={mount[3]}" in source[-1].split(",")
                point, is_local = at, is_whole and bool(_LOCAL.fullmatch(source[0]))
                kind = "bind" if _LOCAL.fullmatch(source[0]) else source[0]
        if not is_local:
            return f"is on the {kind} mount {point}"
        exported = (_unescaped(line.split()[0]) for line in self.exports.splitlines() if line.strip())
        return next((f"is in {folder}, which this host exports" for folder in exported if _is_under(path, folder)), "")


def read_mounts() -> Mounts:
    return Mounts(read_text("/proc/self/mountinfo") or "", read_text("/var/lib/nfs/etab") or "")


def _is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _unescaped(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), text)
