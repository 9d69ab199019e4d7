"""The record, on every host, of the cluster that the host belongs to."""

import os
import platform
from typing import NamedTuple, Optional, Sequence

from ..._stored_format import StoredFormat
from .files import read_text
from .managed_file import NOTHING, ManagedFile, checksum

IDENTITY_FILE = ".hpcops-identity.json"


class ClusterIdentity(NamedTuple):
    id: str  # stays the same if the cluster is renamed or its controller moves
    name: str
    controllers: Sequence[str]  # the primary first
    slurmdbd_hosts: Sequence[str]  # empty if the cluster has no accounting

    def as_file(self) -> ManagedFile:
        return ManagedFile(IDENTITY_FILE, _FORMAT.dumps(self._asdict()), on_change=NOTHING)


_FORMAT = StoredFormat(1, lambda data: ClusterIdentity(**data), "Remove the file. site.yml then writes it again.")


def read_identity(config_dir: str) -> Optional[ClusterIdentity]:
    return _FORMAT.read(os.path.join(config_dir, IDENTITY_FILE))


def parse_identity(text: str, folder: str) -> ClusterIdentity:
    return _FORMAT.loads(text, os.path.join(folder, IDENTITY_FILE))


def id_for_a_new_cluster() -> str:
    """The id is derived from this machine, so that check mode and a repeated first run choose the same one."""
    return checksum(f"hpcops.cluster {read_text('/etc/machine-id')} {platform.node()}")[:32]
