"""Reads from a backup's own files which cluster it belongs to. Every release has saved those files."""

import os
from typing import Dict, NamedTuple, Sequence

from ..conf.includes import inlined
from ..conf.lines import MAX_MIB
from ..host.cluster_identity import IDENTITY_FILE, parse_identity
from ..host.database import address_of
from ..host.keys import digest
from ..operations.identity import values_in
from . import manifest as names
from .archive import members
from .manifest import Manifest, Part
from .pieces import unpacked


class Origin(NamedTuple):
    cluster_id: str = ""  # empty if the cluster had no identity yet
    controllers: Sequence[str] = ()  # the primary first
    slurmdbd_hosts: Sequence[str] = ()
    database: Dict[str, str] = {}  # noqa: RUF012  # its address, by the keys of slurmdbd.conf
    key_digest: str = ""

    def is_of_cluster(self, other: "Origin") -> bool:
        if self.cluster_id and other.cluster_id:
            return self.cluster_id == other.cluster_id
        return self.controllers == other.controllers or not set(self.controllers).isdisjoint(other.controllers)


def saved_texts(folder: str, part: Part, config_dir: str) -> Dict[str, str]:
    """Return an archive's files. Those directly in config_dir have their name as the key, and others their path."""
    texts = {}
    for member, content in members(folder, part.pieces, part.paths):
        parent, name = os.path.split(f"/{member.name}")
        if content and member.size <= MAX_MIB << 20:
            text = content.read().decode("utf-8", "surrogateescape")
            texts[name if parent == config_dir else f"/{member.name}"] = text
    return texts


def origin_of(folder: str, manifest: Manifest) -> Origin:
    parts, config_dir = manifest.parts, manifest.config_dir
    texts = saved_texts(folder, parts[names.CONTROLLER], config_dir)
    listed = values_in(inlined(config_dir, texts), "SlurmctldHost|ControlMachine|BackupController")
    origin = Origin(
        cluster_id=parse_identity(texts[IDENTITY_FILE], folder).id if IDENTITY_FILE in texts else "",
        controllers=[name for line in listed for name in line.split(",")],
        key_digest=digest(b"".join(unpacked(folder, parts[names.KEY].pieces))) if names.KEY in parts else "",
    )
    if names.SLURMDBD not in parts:
        return origin
    # slurmdbd's host may have another slurm_config_dir than the controller.
    saved = saved_texts(folder, parts[names.SLURMDBD], "")
    path = min((path for path in saved if path.endswith("/slurmdbd.conf")), key=len, default="")
    text = inlined(os.path.dirname(path), saved, path)
    storage = {key: value for key in address_of({}) for value in values_in(text, key)}
    return origin._replace(slurmdbd_hosts=values_in(text, "DbdHost|DbdBackupHost"), database=address_of(storage))
