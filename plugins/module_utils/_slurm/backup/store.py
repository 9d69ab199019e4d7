"""backup_dir, on the control node or on backup_host. A backup's folder gets its final name once it is complete."""

import contextlib
import os
import re
import shutil
import time
from typing import List, NamedTuple, Optional

from ..._errors import InputError, RefusedError
from ..._files import write_atomically
from . import manifest as parts
from .archive import members
from .manifest import FILE_NAME, Manifest, manifest_text, read_manifest
from .origin import Origin, origin_of
from .pieces import fault_of, sync

_STAMP = r"-[0-9]{8}T[0-9]{6}Z"


def name_for(cluster: str, moment: float) -> str:
    if not re.fullmatch(r"\w[\w.-]*", cluster):
        raise InputError(f"The cluster's name {cluster!r} cannot be part of a folder's name.")
    return f"{cluster}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(moment))}"


class _Whole(NamedTuple):
    """A backup that has all its pieces."""

    name: str
    manifest: Manifest
    origin: Origin

    def supersedes(self, other: "_Whole") -> bool:
        """Job ids that have started again are a sign that the controller has lost its state."""
        own, others = self.manifest, other.manifest
        return (
            self.origin.is_of_cluster(other.origin)
            and (parts.DATABASE in own.parts or parts.DATABASE not in others.parts)
            and (own.is_proven or not others.is_proven)
            and (own.next_job_id or 0) >= (others.next_job_id or 0)
        )


class Store:
    """Another cluster may have the same name and folder. `controller` is the name of this one's primary."""

    def __init__(self, folder: str, cluster: str, controller: str) -> None:
        self.folder, self._cluster, self._controller = folder, cluster, controller

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def partial(self, name: str) -> str:
        return self.path(f".{name}.{self._controller}.partial")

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
        for name in self._matching(rf"\.{pattern}(\.{re.escape(self._controller)})?\.partial"):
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
        """`new` is always kept. A backup that it does not supersede is neither counted nor removed."""
        found = {name: self._whole(name) for name in self.names()} if keep else {}
        newest = found.pop(new, None)
        others = [whole for whole in found.values() if whole and newest and newest.supersedes(whole)]
        # The last backup of the previous release is the only way back from an upgrade.
        way_back = [whole for whole in others if newest and whole.manifest.release != newest.manifest.release][-1:]
        counted = [whole.name for whole in others if whole not in way_back]
        expired = counted[: max(0, len(counted) - keep + 1)]
        for name in expired:
            os.rename(self.path(name), self.partial(name))
            self.remove_unfinished(name)
        return expired

    def find(self, wanted: str) -> str:
        """`wanted` is `latest`, a name, or the path of a backup in this folder."""
        names, name = self.names(), os.path.basename(wanted.rstrip("/"))
        if wanted.lower() == "latest" and names:
            return self._latest(names)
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

    def _latest(self, names: List[str]) -> str:
        """Prefer this controller's backups. A damaged one is chosen too, so that the restore reports it."""
        others = []
        for name in reversed(names):
            whole = self._whole(name)
            if not whole or self._controller in whole.origin.controllers:
                return name
            others.append(whole)
        foreign = [whole.name for whole in others if not whole.origin.is_of_cluster(others[0].origin)]
        if foreign:
            raise InputError(
                f"{self.folder} has backups of several clusters named {self._cluster}, such as {others[0].name} and "
                f"{foreign[0]}, and none is from {self._controller}. Choose one with restore_from."
            )
        return others[0].name

    def _whole(self, name: str) -> Optional[_Whole]:
        folder = self.path(name)
        with contextlib.suppress(InputError, OSError):
            manifest = read_manifest(folder)
            faults = (fault_of(folder, piece, verify_checksum=False) for piece in manifest.pieces)
            if manifest.cluster == self._cluster and not os.path.islink(folder) and not any(faults):
                return _Whole(name, manifest, origin_of(folder, manifest))
        return None
