"""Keeps the site's files and the owners of Slurm's folders while the packages are replaced.

Between two vendors' packages, rpm renames an edited file to NAME.rpmsave. It also gives a packaged folder back to root.
"""

import contextlib
import filecmp
import glob
import os
import shutil
import stat
from typing import Dict, Iterator, Tuple
from urllib.parse import quote, unquote

from ..._errors import InputError
from ..._files import remove_file, replacing
from ..conf.lines import read_settings
from ..host.config_folder import FETCHED_FILES
from ..host.files import make_folder
from .workspace import Workspace

_FOLDER = "site-files"
_OPTION_FILES = ("/etc/default/slurm*", "/etc/sysconfig/slurm*")
_FOLDER_KEYS = ("statesavelocation", "slurmdspooldir", "archivedir")
_FILE_KEYS = ("slurmctldlogfile", "slurmdlogfile", "logfile")


def save(workspace: Workspace, config_dir: str) -> None:
    """Each copy is named after its path. The copy of a folder is empty, and has only its owner and mode."""
    copies = workspace.new_folder(f"{_FOLDER}.partial", private=True)
    for path in {*_files(config_dir), *_folders(config_dir)}:
        copy = os.path.join(copies, quote(path, safe=""))
        # On NFS, root may be unable to read a file. A package cannot replace that file either.
        with contextlib.suppress(PermissionError):
            if os.path.isdir(path):
                os.mkdir(copy)
            else:
                shutil.copyfile(path, copy)
            _copy_permissions(path, copy)
    workspace.remove(_FOLDER)
    os.rename(copies, workspace.path(_FOLDER))


def is_saved(workspace: Workspace) -> bool:
    return os.path.isdir(workspace.path(_FOLDER))


def put_back(workspace: Workspace) -> None:
    """Write only what the packages have changed."""
    for name in sorted(os.listdir(workspace.path(_FOLDER))):
        copy, path = workspace.path(_FOLDER, name), unquote(name)
        if os.path.isdir(copy):
            make_folder(path)
        elif not _is_same(copy, path):
            make_folder(os.path.dirname(path))
            with open(copy, "rb") as source, replacing(os.path.realpath(path)) as (target, _):
                shutil.copyfileobj(source, target)
        _copy_permissions(copy, path)
        if _is_same(copy, f"{path}.rpmsave"):
            remove_file(f"{path}.rpmsave")
    workspace.remove(_FOLDER)


def _files(config_dir: str) -> Iterator[str]:
    """A pattern does not match the collection's own hidden files, which change during the upgrade."""
    patterns = (os.path.join(glob.escape(config_dir), "*"), *_OPTION_FILES)
    paths = (path for pattern in patterns for path in glob.glob(pattern))
    return (path for path in paths if os.path.isfile(path) and not path.endswith((".rpmsave", ".rpmnew")))


def _folders(config_dir: str) -> Iterator[str]:
    settings: Dict[str, str] = {}
    for path in (f"{FETCHED_FILES}/slurm.conf", f"{config_dir}/slurm.conf", f"{config_dir}/slurmdbd.conf"):
        with contextlib.suppress(InputError, OSError):
            settings.update(read_settings(path))
    folders = [settings.get(key, "") for key in _FOLDER_KEYS]
    folders += [os.path.dirname(settings.get(key, "")) for key in _FILE_KEYS]
    return filter(os.path.isdir, [config_dir, *folders])


def _is_same(copy: str, path: str) -> bool:
    return os.path.isfile(copy) and os.path.isfile(path) and filecmp.cmp(copy, path, shallow=False)


def _permissions(path: str) -> Tuple[int, int, int]:
    status = os.stat(path)
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def _copy_permissions(source: str, target: str) -> None:
    uid, gid, mode = _permissions(source)
    if _permissions(target) != (uid, gid, mode):
        os.chown(target, uid, gid)
        os.chmod(target, mode)
