"""Tar streams of regular files and folders. Links are not allowed, so no member can redirect another."""

import contextlib
import grp
import os
import pwd
import stat
import tarfile
from typing import IO, Iterator, Mapping, Optional, Sequence, Tuple, cast

from ..._errors import InputError
from ..host.files import is_under
from ..host.permissions import owner_names
from .pieces import Packer, Piece, reading, unpacked


class Archive:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add_file(self, name: str, file: IO[bytes], notes: Optional[Mapping[str, str]] = None) -> None:
        """If the file grows meanwhile, the added bytes are left out."""
        status = os.fstat(file.fileno())
        member = _member(name, status, notes)
        member.size = status.st_size
        self._add(member, file)

    def add_folder(self, name: str, status: os.stat_result, notes: Optional[Mapping[str, str]] = None) -> None:
        member = _member(name, status, notes)
        member.type = tarfile.DIRTYPE
        self._add(member, None)

    def _add(self, member: tarfile.TarInfo, file: Optional[IO[bytes]]) -> None:
        self._tar.addfile(member, file)
        _forget_members(self._tar)


@contextlib.contextmanager
def archiving(packer: Packer) -> Iterator[Archive]:
    with tarfile.open(fileobj=cast(IO[bytes], packer), mode="w|", format=tarfile.PAX_FORMAT) as tar:
        yield Archive(tar)


def members(
    folder: str, pieces: Sequence[Piece], roots: Optional[Sequence[str]] = None
) -> Iterator[Tuple[tarfile.TarInfo, Optional[IO[bytes]]]]:
    """Yield each member and its content (None for a folder). With `roots`, each member must be under one of them."""
    try:
        with tarfile.open(fileobj=reading(unpacked(folder, pieces)), mode="r|") as tar:
            for member in iter(tar.next, None):
                fault = _fault(member, roots)
                if fault:
                    raise InputError(f"{pieces[0].name} holds {member.name!r}, which {fault}. No backup has that.")
                yield member, tar.extractfile(member)
                _forget_members(tar)
    except tarfile.TarError as error:
        raise InputError(f"{pieces[0].name} is not a complete tar archive: {error}.") from error


def owner_of(member: tarfile.TarInfo) -> Tuple[int, int]:
    """Look the owner up by name, because a package may give its user a different id on each host."""
    uid, gid = member.uid, member.gid
    with contextlib.suppress(KeyError):
        uid = pwd.getpwnam(member.uname).pw_uid
    with contextlib.suppress(KeyError):
        gid = grp.getgrnam(member.gname).gr_gid
    return uid, gid


def _fault(member: tarfile.TarInfo, roots: Optional[Sequence[str]]) -> Optional[str]:
    if not (member.isreg() or member.isdir()):
        return "is neither a file nor a folder"
    escapes = not {"", ".", ".."}.isdisjoint(member.name.split("/"))
    if escapes or (roots is not None and not is_under(f"/{member.name}", roots)):
        return "is outside the folders that were saved"
    return None


def _member(name: str, status: os.stat_result, notes: Optional[Mapping[str, str]]) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name.lstrip("/"))
    member.pax_headers = dict(notes or {})
    member.mode, member.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
    member.uid, member.gid = status.st_uid, status.st_gid
    member.uname, member.gname = owner_names(status.st_uid, status.st_gid)
    return member


def _forget_members(tar: tarfile.TarFile) -> None:
    """Save memory: tarfile remembers every member, and the state has two files for each job."""
    tar.members.clear()  # type: ignore[attr-defined]
