"""Checks the free space on the disks that a backup or a restore writes to."""

import os
from typing import Dict, Iterable, List, NamedTuple

from ..._errors import RefusedError
from ..host.database import Database
from ..host.files import read_text

# slurmctld or MariaDB may share the disk, and must still be able to write.
RESERVE = 32 << 20


class Disk(NamedTuple):
    path: str
    id: str  # the same for two paths on one file system of one machine
    free: int


class Need(NamedTuple):
    host: str
    disk: Disk
    size: int
    way_out: str


def disk_of(path: str) -> Disk:
    """The path need not exist yet."""
    boot = (read_text("/proc/sys/kernel/random/boot_id") or "").strip()
    return Disk(path, f"{boot} {os.stat(_existing(path)).st_dev}", free_bytes(path))


def free_bytes(path: str) -> int:
    disk = os.statvfs(_existing(path))
    is_unusable = disk.f_flag & os.ST_RDONLY or (disk.f_files and not disk.f_favail)
    return 0 if is_unusable else disk.f_bavail * disk.f_frsize


def check_space(needs: Iterable[Need]) -> None:
    by_disk: Dict[str, List[Need]] = {}
    for need in needs:
        by_disk.setdefault(need.disk.id, []).append(need)
    short = []
    for first, *others in by_disk.values():
        size = RESERVE + sum(need.size for need in (first, *others))
        if size > first.disk.free:
            remedies = " or ".join(dict.fromkeys(need.way_out for need in (first, *others)))
            short.append(
                f"{first.disk.path} on {first.host} has {in_words(first.disk.free)} free, and needs about "
                f"{in_words(size)}. Free space there, or {remedies}."
            )
    if short:
        raise RefusedError(" ".join(["Nothing was changed.", *short]))


def has_room_to_sort(database: Database, size: int) -> bool:
    """Whether the server is known to have room for building an index, after it has loaded tables of that size."""
    if not database.login.is_ours:
        return False
    data_dir, temporary = database.query("SELECT @@datadir, COALESCE(@@innodb_tmpdir, @@tmpdir)")[0]
    # Building the largest index takes less than a tenth of the tables' size, so a quarter leaves a margin.
    return all(
        disk.free > RESERVE + size // 4 + (size if disk.id == disk_of(data_dir).id else 0)
        for disk in map(disk_of, temporary.split(":"))
    )


def in_words(size: int) -> str:
    power = 3 if size >= 1 << 30 else 2 if size >= 1 << 20 else 1
    return f"{size / 1024**power:,.1f} {' KMG'[power]}iB"


def _existing(path: str) -> str:
    path = os.path.abspath(path)
    return path if os.path.exists(path) else _existing(os.path.dirname(path))
