"""Lists a host's other files for the import: the files in Slurm's folder, and the programs that Slurm runs."""

import base64
import collections
import contextlib
import glob
import hashlib
import itertools
import os
import re
import stat
from typing import Collection, Dict, Iterator, List, Mapping, NamedTuple, Sequence, Set, Union

from ..._errors import InputError
from ..._files import read_bytes
from ..._runner import Runner
from ..conf.lines import read_lines
from ..conf.programs import BY_ROLE
from ..conf.secret_files import why_secret
from .file_records import host_records
from .files import is_under
from .managed_file import PARSED_FILES
from .packages import manager_for, this_family
from .permissions import owner_names

Settings = Mapping[str, Union[str, List[str]]]

# The reasons to skip a file. FLATTENED means that its content is already in the imported variables.
SECRET, FLATTENED, UNNEEDED, UNSUPPORTED = "secret", "flattened", "litter", "unfit"
# The same limit as for an entry of slurm_files.
MAX_MIB = 8
MAX_EXAMINED = 2000
_EXTRA_PROGRAM_KEYS = {
    "primary": ("mailprog", "jobcomploc"),
    "backup": ("mailprog", "jobcomploc"),
    "compute": ("rebootprogram", "srunprolog", "srunepilog"),
    "login": ("srunprolog", "srunepilog"),
}
_COLLECTION_FILES = re.compile(r"\.hpcops|hpcops-hardware|(slurm|gres|cgroup|slurmdbd)\.conf$")
_BACKUP_OR_TEMPORARY = re.compile(
    r"(~|\.(before-hpcops|edited|rpm(save|new|orig)|(dpkg|ucf)-\w+|sw[op]|tmp|rej|pyc)"
    r"|[._-](bak|backup|bkp|old|orig|save|(19|20)\d\d-?[01]\d-?[0-3]\d))([._-]?\d[\d._:T-]*)?$"
    r"|^#.*#$|^\.#|^\.nfs[0-9a-f]+$|^\.(git|svn|hg)$|^__pycache__$",
    re.IGNORECASE,
)


class SiteFile(NamedTuple):
    left_out: str = ""  # SECRET, FLATTENED, UNNEEDED or UNSUPPORTED. A skipped file has no checksum.
    why: str = ""
    checksum: str = ""
    size: int = 0
    mode: int = 0
    owner: str = ""
    group: str = ""
    is_unix_text: bool = False  # whether the file is UTF-8, with LF at the end of each line
    run_as: str = ""  # the slurm.conf key that makes this host run the file
    is_written: bool = False  # whether site.yml wrote the file, and would remove it without a slurm_files entry


def survey_site_files(
    runner: Runner, folder: str, host: str, roles: Sequence[str], settings: Settings
) -> Dict[str, SiteFile]:
    """Return the files by name, relative to `folder` or absolute. `settings` is the controller's slurm.conf."""
    programs, records = _programs(folder, roles, settings), host_records(folder, host).by_name
    listed = list(itertools.islice(_walk(folder), MAX_EXAMINED + 1))
    keys = re.findall(r"\b(?:jwt_key|jwks)=([^,]+)", str(settings.get("AuthAltParameters", "")))
    secret = {_name_of(folder, path) for path in keys} | {name for name in records if records[name].file.secret}
    included, found = _included(folder), {}
    for name in dict.fromkeys([*programs, *records, *listed[:MAX_EXAMINED]]):
        if _COLLECTION_FILES.match(name) or not os.path.lexists(os.path.join(folder, name)):
            continue
        if not name.isprintable():
            found[ascii(name)] = SiteFile(UNSUPPORTED, "its name has a control character, or is not UTF-8")
        elif name in included:
            found[name] = SiteFile(FLATTENED)
        elif name in secret:
            found[name] = SiteFile(SECRET, "it is a key or a secret")
        elif _BACKUP_OR_TEMPORARY.search(os.path.basename(name)) and name not in programs and name not in records:
            found[name] = SiteFile(UNNEEDED, "it is a backup or a temporary file")
        else:
            found[name] = _examine(folder, name, name in programs and name not in records)
    found.update(_from_packages(runner, folder, [name for name in found if found[name].checksum]))
    if listed[MAX_EXAMINED:]:
        found[f"{listed[-1]} and the rest"] = SiteFile(
            UNSUPPORTED, f"only {MAX_EXAMINED:,} files of a host are examined"
        )
    return {
        name: file._replace(run_as=programs.get(name, ""), is_written=name in records and records[name].is_written)
        for name, file in found.items()
    }


def copies_of(folder: str, checksums: Mapping[str, str]) -> Dict[str, str]:
    """Return the files in Base64, by checksum. A file that changed since the survey might now hold a secret."""
    copies = {}
    for name, checksum in checksums.items():
        data = read_bytes(os.path.join(folder, name), MAX_MIB)
        if hashlib.sha256(data).hexdigest() != checksum:
            raise InputError(f"{os.path.join(folder, name)} changed during the import. Run it again.")
        copies[checksum] = base64.b64encode(data).decode()
    return copies


def _programs(folder: str, roles: Sequence[str], settings: Settings) -> Dict[str, str]:
    program_keys = {key for role in roles for key in (*BY_ROLE.get(role, ()), *_EXTRA_PROGRAM_KEYS.get(role, ()))}
    if not str(settings.get("JobCompType")).endswith("script"):
        program_keys.discard("jobcomploc")
    programs = {}
    for key in (key for key in settings if key.lower() in program_keys):
        given = settings[key]
        for value in [given] if isinstance(given, str) else given:
            # Only RebootProgram takes arguments.
            pattern = value.partition(" ")[0] if key == "RebootProgram" else value
            for path in sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))[:MAX_EXAMINED]:
                if not os.path.isdir(path):
                    programs[_name_of(folder, path)] = key
    return programs


def _name_of(folder: str, path: str) -> str:
    """Return the same name for a file, even if slurm.conf reaches `folder` through a symbolic link."""
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    for base, inside in ((os.path.realpath(folder), real), (os.path.normpath(folder), os.path.normpath(path))):
        if inside.startswith(f"{base}/"):
            return inside[len(base) + 1 :]
    return os.path.normpath(path)


def _walk(folder: str) -> Iterator[str]:
    """List the files breadth first, so that Slurm's own come first. A skipped folder is listed like a file."""
    waiting = collections.deque([""] if os.path.isdir(folder) else [])
    while waiting:
        subfolder = waiting.popleft()
        for entry in sorted(os.listdir(os.path.join(folder, subfolder))):
            name = os.path.join(subfolder, entry)
            path = os.path.join(folder, name)
            can_enter = os.path.isdir(path) and _has_mode_bit(path, stat.S_IXOTH) and os.access(path, os.R_OK)
            if can_enter and not (
                os.path.islink(path) or _COLLECTION_FILES.match(name) or _BACKUP_OR_TEMPORARY.search(entry)
            ):
                waiting.append(name)
            else:
                yield name


def _included(folder: str) -> Set[str]:
    names: Set[str] = set()
    for name in ("gres.conf", "cgroup.conf", "slurmdbd.conf"):
        with contextlib.suppress(InputError):
            names.update(_name_of(folder, path) for path in read_lines(os.path.join(folder, name)).files)
    return names.difference(PARSED_FILES)


def _examine(folder: str, name: str, is_program: bool) -> SiteFile:
    path = os.path.join(folder, name)
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return SiteFile(UNSUPPORTED, f"it is a symbolic link to {os.readlink(path)!a}")
    if stat.S_ISDIR(status.st_mode):
        return SiteFile(SECRET, "it is a folder that not every user may read")
    if not stat.S_ISREG(status.st_mode):
        return SiteFile(UNNEEDED, "it is a socket, a pipe or a device")
    if not status.st_mode & stat.S_IROTH or _is_in_private_folder(folder, path) or not os.access(path, os.R_OK):
        return SiteFile(SECRET, "not every user may read it")
    if status.st_size > MAX_MIB << 20:
        return SiteFile(UNSUPPORTED, f"it is larger than {MAX_MIB} MiB")
    data = read_bytes(path, MAX_MIB)
    # NHC is often installed from source, and does not work without its other files.
    if is_program and os.path.isabs(name) and (data.startswith(b"\x7fELF") or re.search(r"/nhc(-wrapper)?$", name)):
        return SiteFile(UNNEEDED, "it is an installed program, not a site script")
    why = why_secret(path, data)
    if why:
        return SiteFile(SECRET, why)
    owner, group = owner_names(status.st_uid, status.st_gid)
    owner, group = owner or str(status.st_uid), group or str(status.st_gid)
    is_unix_text = data.endswith(b"\n") and not re.search("[\0\r\ufffd\ufeff]", data.decode("utf-8", "replace"))
    checksum = hashlib.sha256(data).hexdigest()
    return SiteFile("", "", checksum, len(data), stat.S_IMODE(status.st_mode), owner, group, is_unix_text)


def _has_mode_bit(path: str, bit: int) -> bool:
    return bool(os.stat(path).st_mode & bit)


def _is_in_private_folder(folder: str, path: str) -> bool:
    """`folder` and its parents are not checked, because every Slurm user can enter them."""
    above = os.path.realpath(os.path.dirname(path))
    while not is_under(os.path.realpath(folder), [above]):
        if not _has_mode_bit(above, stat.S_IXOTH):
            return True
        above = os.path.dirname(above)
    return False


def _from_packages(runner: Runner, folder: str, names: Collection[str]) -> Dict[str, SiteFile]:
    os_family = this_family()
    if not names or not os_family:
        return {}
    manager, paths = manager_for(runner, os_family, None), {name: os.path.join(folder, name) for name in names}
    inside = [name for name in names if not os.path.isabs(name)]
    if os_family == "Debian" and inside:
        # One query for all files, because dpkg reads all its file lists for each query.
        known = runner.attempt(["dpkg-query", "--search", *(paths[name] for name in inside)]).stdout
        inside = [name for name in inside if f": {paths[name]}\n" in known]
    reasons = {name: "it is an unmodified file from a package" for name in inside if manager.is_example(paths[name])}
    owners = {name: manager.owner(name) for name in names if os.path.isabs(name)}
    reasons.update({name: f"it belongs to the package {owner}" for name, owner in owners.items() if owner})
    return {name: SiteFile(UNNEEDED, why) for name, why in reasons.items()}
