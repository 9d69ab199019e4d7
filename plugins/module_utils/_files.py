"""Reading files within a size limit, and replacing them whole or not at all."""

import contextlib
import itertools
import os
import shutil
import tempfile
from typing import IO, Iterator, Optional, Tuple

from ._errors import InputError


def read_bytes(path: str, limit_mib: int) -> bytes:
    limit = limit_mib << 20
    try:
        with open(path, "rb") as file:
            # A pipe or a device has no size to ask for, so the read is bounded too.
            too_large = os.fstat(file.fileno()).st_size > limit
            # In pieces, since one read would take the memory for the whole limit.
            pieces = () if too_large else itertools.islice(iter(lambda: file.read(1 << 20), b""), limit_mib + 1)
            data = b"".join(pieces)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if too_large or len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit_mib} MiB. Check that it is the right file.")
    return data


def write_atomically(
    path: str, text: str, mode: Optional[int] = None, owner: Optional[Tuple[int, int]] = None, sync: bool = True
) -> None:
    """A reader, or a crash, finds the old content or the new. A symbolic link is followed, not replaced.

    A file keeps its owner, mode, ACL and SELinux label, where they are not given. A new one has the mode 0644.
    AnsibleModule.atomic_move would end the module on a write error, before a change could be undone.
    """
    path = os.path.realpath(path)
    with replacing(path, sync) as (file, temporary):
        descriptor, exists = file.fileno(), os.path.exists(path)
        if owner is None and exists and os.geteuid() == 0:
            owner = os.stat(path).st_uid, os.stat(path).st_gid
        if owner is not None and owner != (os.fstat(descriptor).st_uid, os.fstat(descriptor).st_gid):
            os.fchown(descriptor, *owner)
        if exists:
            shutil.copystat(path, temporary)
        if mode is not None or not exists:
            os.fchmod(descriptor, 0o644 if mode is None else mode)
        file.write(text.encode("utf-8", "surrogateescape"))


def remove_file(path: str) -> None:
    """Remove the file if it exists."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


@contextlib.contextmanager
def replacing(path: str, sync: bool = True) -> Iterator[Tuple[IO[bytes], str]]:
    """A new file beside `path`, with its name. It takes that one's place once it is on the disk, or else goes.

    Without `sync` it does not wait for the disk, which suits thousands of files that can be written again.
    """
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=f".{os.path.basename(path)}.")
    try:
        with open(descriptor, "wb") as file:
            yield file, temporary
            file.flush()
            if sync:
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException as error:
        os.unlink(temporary)
        if isinstance(error, OSError) and error.errno and not error.filename:
            error.filename = path
        raise
