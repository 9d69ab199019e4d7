"""backup_dir, on the control node or on backup_host. A backup's folder gets its final name once it is complete."""

import contextlib
import os
import re
import shutil
import time
from typing import List, Optional

from ..._errors import InputError, RefusedError
from ..._files import write_atomically
from . import manifest as parts
from .archive import members
from .manifest import FILE_NAME, Manifest, manifest_text, read_manifest
from .pieces import fault_of, sync

_STAMP = r"-[0-9]{8}T[0-9]{6}Z"


def name_for(cluster: str, moment: float) -> str:
    if not re.fullmatch(r"\w[\w.-]*", cluster):
        raise InputError(f"The cluster's name {cluster!r} cannot be part of a folder's name.")
    return f"{cluster}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(moment))}"


class Store:
    def __init__(self, folder: str, cluster: str) -> None:
        self.folder, self._cluster = folder, cluster

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def partial(self, name: str) -> str:
        return self.path(f".{name}.partial")

    def names(self) -> List[str]:
        """Return the names of the cluster's backups, oldest first."""
        return self._matching(re.escape(self._cluster) + _STAMP)

    def begin(self, name: str) -> None:
        """The caller holds the cluster's lock, so any other unfinished backup has been abandoned."""
        self.remove_unfinished()
        if os.path.lexists(self.path(name)):
            raise RefusedError(f"{self.path(name)} exists already. Check the control node's clock.")
        os.makedirs(self.folder, 0o700, exist_ok=True)
        os.mkdir(self.partial(name), 0o700)

    def remove_unfinished(self, only: Optional[str] = None) -> None:
        pattern = re.escape(only) if only else re.escape(self._cluster) + _STAMP
        for name in self._matching(rf"\.{pattern}\.partial"):
            shutil.rmtree(self.path(name))

    def finish(self, name: str, manifest: Manifest) -> None:
        folder = self.partial(name)
        for piece in manifest.pieces:
            fault = fault_of(folder, piece)
            if fault:
                raise RefusedError(f"The backup did not arrive whole in {self.folder}: {fault}. Check the disk.")
            os.chmod(os.path.join(folder, piece.name), 0o600)
            sync(os.path.join(folder, piece.name))
        write_atomically(os.path.join(folder, FILE_NAME), manifest_text(manifest), 0o600)
        sync(folder)
        os.rename(folder, self.path(name))
        sync(self.folder)

    def prune(self, keep: int, new: str) -> List[str]:
        """`new` is always kept. Incomplete backups and those of other clusters are neither counted nor removed."""
        others = [name for name in self.names() if name != new and self._is_complete(name)]
        expired = others[: max(0, len(others) - keep + 1)] if keep else []
        for name in expired:
            os.rename(self.path(name), self.partial(name))
            self.remove_unfinished(name)
        return expired

    def find(self, wanted: str) -> str:
        """`wanted` is `latest`, a name, or the path of a backup in this folder."""
        names, name = self.names(), os.path.basename(wanted.rstrip("/"))
        if wanted.lower() == "latest" and names:
            return names[-1]
        is_here = name == wanted.rstrip("/") or os.path.realpath(wanted) == os.path.realpath(self.path(name))
        if is_here and not name.startswith(".") and os.path.isfile(os.path.join(self.path(name), FILE_NAME)):
            return name
        known = f"The newest are {', '.join(names[:-11:-1])}." if names else "Check backup_dir and backup_host."
        raise InputError(f"{self.folder} has no backup {wanted!r} of the cluster {self._cluster}. {known}")

    def verified(self, name: str) -> Manifest:
        """Check every checksum and every archive's list of members."""
        folder = self.path(name)
        manifest = read_manifest(folder)
        if manifest.cluster != self._cluster:
            raise RefusedError(
                f"{folder} is a backup of the cluster {manifest.cluster}, and restore_confirm is {self._cluster}."
            )
        faults = [fault for fault in (fault_of(folder, piece) for piece in manifest.pieces) if fault]
        if faults:
            raise InputError(f"{folder} is damaged: {'; '.join(faults[:5])}. Choose another backup with restore_from.")
        for part_name, part in manifest.parts.items():
            if ".tar." in part_name:
                roots = None if part_name == parts.STATE else part.paths
                for _ in members(folder, part.pieces, roots):
                    pass
        return manifest

    def _matching(self, pattern: str) -> List[str]:
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        return sorted(name for name in names if re.fullmatch(pattern, name) and os.path.isdir(self.path(name)))

    def _is_complete(self, name: str) -> bool:
        with contextlib.suppress(InputError, OSError):
            manifest = read_manifest(self.path(name))
            is_ours = manifest.cluster == self._cluster and not os.path.islink(self.path(name))
            faults = (fault_of(self.path(name), piece, verify_checksum=False) for piece in manifest.pieces)
            return is_ours and not any(faults)
        return False
