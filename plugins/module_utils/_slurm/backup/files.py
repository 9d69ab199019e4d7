"""The configuration, the keys and our stored files, packed by their whole paths and put back there."""

import contextlib
import os
import shutil
import tarfile
from typing import IO, Callable, Iterable, Iterator, List, Sequence, Tuple

from ..._errors import InputError
from ..._files import replacing
from ..conf.lines import read_lines
from ..host import jwt_key, upgrade_progress
from ..host.effective_user import as_user
from ..host.file_records import FileRecords
from ..host.files import make_folder
from ..operations import lock
from . import last
from .archive import archiving, is_under, members, owner_of
from .pieces import Piece, packing

# The files whose names begin with these describe the runs in progress, not the cluster. None is saved or restored.
_NEVER = (lock.PREFIX, last.FILE_NAME, upgrade_progress.FILE_NAME)
_OF_SLURMDBD = ("slurmdbd.conf", ".hpcops-slurmdbd.json")
# Slurm or site.yml would read such a file beside slurm.conf, although nothing names it.
_READ_UNASKED = (".conf", ".yaml", ".lua", ".hpcops-change.json", ".hpcops-reservations.json")

Filter = Callable[[str], bool]


def configuration_paths(config_dir: str, host: str, conf_name: str) -> List[str]:
    """The folder, and those outside it that `conf_name` includes, that are our own, or that are its JWT key."""
    paths = [config_dir]
    # A file that Slurm cannot read is saved all the same.
    with contextlib.suppress(InputError):
        source = read_lines(os.path.join(config_dir, conf_name))
        paths += source.files
        paths += [jwt_key.named_key(line.value) for line in source.lines if line.key == "authaltparameters"]
    for name, record in FileRecords(config_dir, host).by_name.items():
        paths += [name, record.original.copy if record.original else ""]
    return outermost(os.path.join(config_dir, path) for path in paths if path)


def outermost(paths: Iterable[str]) -> List[str]:
    """Those that exist, and lie in no other."""
    found = sorted({os.path.abspath(path) for path in paths if os.path.exists(path)})
    return [path for path in found if not is_under(path, [other for other in found if other != path])]


def is_not_slurmdbds(path: str) -> bool:
    """Its password must not reach a backup controller."""
    return not os.path.basename(path).startswith(_OF_SLURMDBD)


def size_of(paths: Sequence[str]) -> int:
    return sum(os.path.getsize(path) + tarfile.BLOCKSIZE for path in _walk(paths))


def pack_files(folder: str, name: str, paths: Sequence[str], wanted: Filter = lambda _: True) -> List[Piece]:
    """A link is saved as what it leads to."""
    with packing(folder, name) as packer, archiving(packer) as archive:
        for path in filter(wanted, _walk(paths)):
            with contextlib.suppress(FileNotFoundError):
                if os.path.isdir(path):
                    archive.add_folder(path, os.stat(path))
                else:
                    with _opened(path) as file:
                        archive.add_file(path, file)
    return packer.pieces()


def unpack_files(folder: str, pieces: Sequence[Piece], roots: Sequence[str], wanted: Filter) -> List[str]:
    """Returns the paths of all members. A folder that exists keeps its owner and mode."""
    paths = []
    for member, content in members(folder, pieces, roots):
        path, mode = f"/{member.name}", member.mode & 0o777
        owner = (-1, -1) if os.geteuid() else owner_of(member)
        paths.append(path)
        if _describes_a_run(path):
            # A backup of an earlier release may hold the progress of an upgrade.
            continue
        if wanted(path) and content:
            _replace(os.path.realpath(path), content, mode, owner)
        elif wanted(path) and not os.path.isdir(path):
            make_folder(path)
            os.chown(path, *owner)
            os.chmod(path, mode)
    return paths


def remove_newer_files(config_dir: str, restored: Sequence[str], wanted: Filter) -> None:
    for name in os.listdir(config_dir):
        path = os.path.join(os.path.abspath(config_dir), name)
        if name.endswith(_READ_UNASKED) and path not in restored and wanted(path) and os.path.isfile(path):
            os.unlink(path)


def _describes_a_run(path: str) -> bool:
    return os.path.basename(path).startswith(_NEVER)


def _walk(paths: Sequence[str], parents: Tuple[str, ...] = ()) -> Iterator[str]:
    for path in paths:
        if os.path.isfile(path) and not _describes_a_run(path):
            yield path
        elif os.path.isdir(path) and os.path.realpath(path) not in parents:
            yield path
            inside = [os.path.join(path, name) for name in sorted(os.listdir(path))]
            yield from _walk(inside, (*parents, os.path.realpath(path)))


def _opened(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except PermissionError:
        # NFS commonly gives root no rights.
        with as_user(os.stat(path).st_uid):
            return open(path, "rb")


def _replace(path: str, content: IO[bytes], mode: int, owner: Tuple[int, int]) -> None:
    make_folder(os.path.dirname(path))
    with replacing(path) as (file, _):
        os.fchown(file.fileno(), *owner)
        os.fchmod(file.fileno(), mode)
        shutil.copyfileobj(content, file)
