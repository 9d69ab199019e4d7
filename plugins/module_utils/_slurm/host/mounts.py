"""Detects whether other hosts may share a file. If in doubt, the file counts as shared."""

import os
import re
from typing import NamedTuple

from .files import is_under, read_text

_LOCAL = re.compile(r"ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|tmpfs|ramfs|rootfs|overlay")


class Mounts(NamedTuple):
    mountinfo: str  # the content of /proc/self/mountinfo
    exports: str  # the NFS server's etab

    def how_shared(self, path: str) -> str:
        """Return a phrase that says how the path is shared, or an empty string if it is local."""
        path, mount_point, is_local, kind = os.path.realpath(path), "", False, ""
        for line in self.mountinfo.splitlines():
            mount, _, source = (part.split(" ") for part in line.partition(" - "))
            root, target = _unescaped(mount[3]), _unescaped(mount[4])
            # If two mounts have the same mount point, the later one hides the earlier one.
            if is_under(path, [target]) and len(target) >= len(mount_point):
                is_not_bind = "/" in (root, target) or f"subvol={mount[3]}" in source[-1].split(",")
                mount_point, is_local = target, is_not_bind and bool(_LOCAL.fullmatch(source[0]))
                kind = "bind" if _LOCAL.fullmatch(source[0]) else source[0]
        if not is_local:
            return f"is on the {kind} mount {mount_point}"
        exported = (_unescaped(line.split()[0]) for line in self.exports.splitlines() if line.strip())
        return next((f"is in {folder}, which this host exports" for folder in exported if is_under(path, [folder])), "")


def read_mounts() -> Mounts:
    return Mounts(read_text("/proc/self/mountinfo") or "", read_text("/var/lib/nfs/etab") or "")


def _unescaped(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), text)
