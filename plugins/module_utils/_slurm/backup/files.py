"""Packs the configuration, the keys and the stored files by absolute path, and restores them to those paths."""

import contextlib
import os
import shutil
import tarfile
from typing import IO, Callable, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from ..._errors import InputError
from ..._files import replacing
from ..conf.lines import read_lines
from ..host import jwt_key, upgrade_progress
from ..host.cluster_identity import IDENTITY_FILE
from ..host.effective_user import as_user
from ..host.file_records import host_records
from ..host.files import is_under, make_folder
from ..operations import lock, progress
from ..trial.files import beside_slurm_conf
from . import last
from .archive import archiving, members, owner_of
from .manifest import Part
from .origin import saved_texts
from .pieces import Piece, packing

# Files with these prefixes describe a run in progress, not the cluster. They are never saved or restored.
_RUN_FILES = (lock.PREFIX, progress.PREFIX, last.FILE_NAME, upgrade_progress.FILE_NAME)
_SLURMDBD_FILES = ("slurmdbd.conf", ".hpcops-slurmdbd.json")
# Slurm or site.yml reads such files beside slurm.conf, even if no setting names them.
_IMPLICITLY_READ = (".conf", ".yaml", ".lua", ".hpcops-change.json", ".hpcops-reservations.json")
_SLURMS_FILES = (".conf", ".yaml", ".lua")
# The keys of a member's extended header. A link's member has the content of its target.
_LINK, _ACL = "HPCOPS.link", "HPCOPS.acl"
_ACL_ATTRIBUTE = "system.posix_acl_access"

Filter = Callable[[str], bool]


def configuration_paths(config_dir: str, host: str, conf_name: str) -> List[str]:
    """Return config_dir, the files that `conf_name` includes, its JWT key, and the files that we manage."""
    paths = [config_dir]
    # A file that Slurm cannot read is still saved.
    with contextlib.suppress(InputError):
        source = read_lines(os.path.join(config_dir, conf_name))
        paths += source.files
        paths += [jwt_key.named_key(line.value) for line in source.lines if line.key == "authaltparameters"]
    for name, record in host_records(config_dir, host).by_name.items():
        paths += [name, record.original.copy if record.original else ""]
    roots = outermost(os.path.join(config_dir, path) for path in paths if path)
    return outermost([*roots, *(os.path.realpath(path) for path in _walk(roots) if os.path.islink(path))])


def outermost(paths: Iterable[str]) -> List[str]:
    """Return the paths that exist and are not inside another of the paths."""
    found = sorted({os.path.abspath(path) for path in paths if os.path.exists(path)})
    return [path for path in found if not is_under(path, [other for other in found if other != path])]


def is_not_slurmdbds(path: str) -> bool:
    """slurmdbd's password must not reach a backup controller."""
    return not os.path.basename(path).startswith(_SLURMDBD_FILES)


def size_of(paths: Sequence[str]) -> int:
    return sum(os.path.getsize(path) + tarfile.BLOCKSIZE for path in _walk(paths))


def pack_files(folder: str, name: str, paths: Sequence[str], wanted: Filter = lambda _: True) -> List[Piece]:
    """Symbolic links are followed."""
    with packing(folder, name) as packer, archiving(packer) as archive:
        for path in filter(wanted, _walk(paths)):
            with contextlib.suppress(FileNotFoundError):
                if os.path.isdir(path):
                    archive.add_folder(path, os.stat(path), _notes(path))
                else:
                    with _open_file(path) as file:
                        archive.add_file(path, file, _notes(path))
    return packer.pieces()


def unpack_files(folder: str, pieces: Sequence[Piece], roots: Sequence[str], wanted: Filter) -> List[str]:
    """Return the paths of all members. An existing folder keeps its owner and mode."""
    paths = []
    for member, content in members(folder, pieces, roots):
        path, mode = f"/{member.name}", member.mode & 0o777
        owner = (-1, -1) if os.geteuid() else owner_of(member)
        paths.append(path)
        if _describes_a_run(path):
            # A backup of an earlier release may hold the progress of an upgrade.
            continue
        if not wanted(path) or (not content and os.path.isdir(path)):
            continue
        _restore_link(path, member.pax_headers.get(_LINK, ""), roots)
        path = os.path.realpath(path)
        if content:
            _replace(path, content, mode, owner)
        else:
            make_folder(path)
            os.chown(path, *owner)
            os.chmod(path, mode)
        if _ACL in member.pax_headers:
            # The new host's file system may have no ACLs.
            with contextlib.suppress(OSError):
                os.setxattr(path, _ACL_ATTRIBUTE, bytes.fromhex(member.pax_headers[_ACL]))
    return paths


def restore_part(folder: str, part: Part, config_dir: str, wanted: Filter) -> None:
    """Also remove the files that Slurm would read and that the archive lacks."""
    # The cluster outranks the backup about which cluster it is.
    kept = set(filter(os.path.exists, [os.path.join(config_dir, IDENTITY_FILE)]))
    restored = unpack_files(folder, part.pieces, part.paths, lambda path: wanted(path) and path not in kept)
    for name in os.listdir(config_dir) if os.path.isdir(config_dir) else ():
        path = os.path.join(os.path.abspath(config_dir), name)
        if name.endswith(_IMPLICITLY_READ) and path not in restored and wanted(path) and os.path.isfile(path):
            os.unlink(path)


def controller_texts(folder: str, part: Part, config_dir: str) -> Dict[str, Optional[str]]:
    """Return an archive's files for a trial slurmctld, with None for each file in place that the archive lacks."""
    in_place = os.listdir(config_dir) if os.path.isdir(config_dir) else []
    texts = {**dict.fromkeys(in_place), **beside_slurm_conf(config_dir, saved_texts(folder, part, config_dir), [])}
    return {name: text for name, text in texts.items() if name.endswith(_SLURMS_FILES) and not name.startswith(".")}


def _notes(path: str) -> Dict[str, str]:
    notes = {_LINK: os.readlink(path)} if os.path.islink(path) else {}
    with contextlib.suppress(OSError):
        notes[_ACL] = os.getxattr(path, _ACL_ATTRIBUTE).hex()
    return notes


def _restore_link(path: str, target: str, roots: Sequence[str]) -> None:
    """A link is made only if it leads to something that the archive holds."""
    resolved = os.path.realpath(os.path.join(os.path.dirname(path), target))
    if target and not os.path.lexists(path) and is_under(resolved, roots):
        make_folder(os.path.dirname(path))
        os.symlink(target, path)


def _describes_a_run(path: str) -> bool:
    return os.path.basename(path).startswith(_RUN_FILES)


def _walk(paths: Sequence[str], parents: Tuple[str, ...] = ()) -> Iterator[str]:
    for path in paths:
        if os.path.isfile(path) and not _describes_a_run(path):
            yield path
        elif os.path.isdir(path) and os.path.realpath(path) not in parents:
            yield path
            inside = [os.path.join(path, name) for name in sorted(os.listdir(path))]
            yield from _walk(inside, (*parents, os.path.realpath(path)))


def _open_file(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except PermissionError:
        # NFS often denies access to root (root_squash).
        with as_user(os.stat(path).st_uid):
            return open(path, "rb")


def _replace(path: str, content: IO[bytes], mode: int, owner: Tuple[int, int]) -> None:
    make_folder(os.path.dirname(path))
    with replacing(path) as (file, _):
        os.fchown(file.fileno(), *owner)
        os.fchmod(file.fileno(), mode)
        shutil.copyfileobj(content, file)
