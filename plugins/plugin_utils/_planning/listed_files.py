"""Reads and validates slurm_files."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from ...module_utils._errors import InputError
from ...module_utils._slurm.host.keys import KEY_PATH
from ...module_utils._slurm.host.managed_file import ACTIONS
from ...module_utils._wording import did_you_mean
from .values import flag, name_of

# Each file travels to its hosts inside a module's arguments.
MAX_MIB, MAX_TOTAL_MIB, MAX_FILES = 8, 32, 1000
_KEYS = ("name", "src", "template", "content", "mode", "owner", "group", "hosts", "secret", "on_change")
_SET_ELSEWHERE = {
    "slurm.conf": "slurm_config, or an Include",
    "gres.conf": "slurm_gres_config",
    "cgroup.conf": "slurm_cgroup_config",
    "slurmdbd.conf": "slurmdbd_config",
    KEY_PATH: "slurm_munge_key",
}
# YAML reads 0644 as 420, and 644 as 644. The decimal digits of these numbers are never a likely mode themselves.
_USUAL_MODES = (0o400, 0o440, 0o444, 0o500, 0o550, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664)
_USUAL_MODES_OF_PROGRAMS = (0o700, 0o744, 0o750, 0o754, 0o755, 0o770, 0o775)


class Sources(Protocol):
    """The site's files on the control node."""

    def read(self, source: str) -> str: ...

    def rendered(self, name: str) -> Mapping[str, str]:
        """Return the entry's rendered template for each reachable host that gets the file."""


class Template(NamedTuple):
    name: str
    source: str
    hosts: Sequence[str]
    secret: bool


class ListedFile(NamedTuple):
    name: str  # relative to slurm_config_dir for a file inside that folder
    text: str | None  # None for a template
    text_by_host: Mapping[str, str]  # for a template
    mode: int | None
    owner: str
    group: str
    hosts: Sequence[str]  # inventory groups or hosts; empty means all hosts
    secret: bool
    on_change: str | None


def read_templates(variables: Mapping[str, object]) -> list[Template]:
    templates = []
    for name, entry in _entries(variables).items():
        with errors_for_entry(name):
            if entry.get("template") is not None:
                templates.append(Template(name, str(entry["template"]), _hosts(entry), flag(entry, "secret", False)))
    return templates


def read_files(variables: Mapping[str, object], sources: Sources) -> tuple[ListedFile, ...]:
    files, size = [], 0
    for name, entry in _entries(variables).items():
        with errors_for_entry(name):
            files.append(_read_file(name, entry, sources))
            largest = max(map(len, [files[-1].text or "", *files[-1].text_by_host.values()]))
            size += largest
            if largest > MAX_MIB << 20 or size > MAX_TOTAL_MIB << 20:
                raise InputError(f"the limit is {MAX_MIB} MiB for one file, and {MAX_TOTAL_MIB} MiB for all.")
    return tuple(files)


@contextmanager
def errors_for_entry(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'The entry "{name}" of slurm_files: {error}') from error


def _entries(variables: Mapping[str, object]) -> dict[str, Mapping[str, object]]:
    """Return the entries by name. Error messages never show an entry, because it may hold a secret."""
    items = variables.get("slurm_files") or []
    if not isinstance(items, list | tuple) or len(items) > MAX_FILES:
        raise InputError(f"slurm_files must be a list of at most {MAX_FILES:,} entries, each with a name.")
    entries: dict[str, Mapping[str, object]] = {}
    for number, item in enumerate(items, 1):
        entry = {str(key).lower(): value for key, value in item.items()} if isinstance(item, Mapping) else {}
        if not isinstance(entry.get("name"), str) or not entry["name"]:
            raise InputError(f"Entry {number} of slurm_files has no name. Write `- {{name: mpi.conf, src: mpi.conf}}`.")
        with errors_for_entry(str(entry["name"])):
            name = _name(str(entry["name"]), str(variables.get("slurm_config_dir") or "/etc/slurm"))
            _check_keys(entry)
            for other in entries:
                if other == name:
                    raise InputError(f"an earlier entry is for {name} too. Keep one.")
                if name.startswith(f"{other}/") or other.startswith(f"{name}/"):
                    raise InputError(f"it conflicts with {other}, because a file cannot also be a folder. Rename one.")
        entries[name] = entry
    return entries


def _name(written: str, config_dir: str) -> str:
    if ".." in written.split("/"):
        raise InputError("its name contains `..`. Give the absolute path instead.")
    if re.search(r"[\x00-\x1f]|(^|/)\.?$|^~|^\s|\s$", written) or max(map(len, written.encode().split(b"/"))) > 200:
        raise InputError("that is not a valid file name. Give a name inside slurm_config_dir, or an absolute path.")
    name = os.path.normpath(re.sub("^/+", "/", written)).removeprefix(f"{os.path.normpath(config_dir)}/")
    if name in _SET_ELSEWHERE:
        raise InputError(f"the collection writes that file itself. Use {_SET_ELSEWHERE[name]}.")
    if name.startswith((".hpcops", "hpcops-hardware")) or f"{os.path.normpath(config_dir)}/".startswith(f"{name}/"):
        raise InputError("that name is reserved for the collection. Choose another name.")
    return name


def _check_keys(entry: Mapping[str, object]) -> None:
    for key in entry.keys() - set(_KEYS):
        raise InputError(f"it has the key {key}.{did_you_mean(key, _KEYS)} The keys are {', '.join(_KEYS)}.")
    given = [key for key in ("src", "template", "content") if entry.get(key) is not None]
    if len(given) != 1:
        raise InputError(f"it has {' and '.join(given) or 'no text'}. Give one of src, template and content.")
    if not isinstance(entry[given[0]], str) or not (entry[given[0]] or given == ["content"]):
        raise InputError(f"its {given[0]} is empty, or is not text. Put it in quotes, or after `|`.")


def _read_file(name: str, entry: Mapping[str, object], sources: Sources) -> ListedFile:
    secret, mode = flag(entry, "secret", False), _mode(entry.get("mode"))
    if secret and mode and mode & 0o007:
        raise InputError(f"it is secret, and the mode {mode:04o} opens it to every user. Give 0600 or 0640.")
    text = sources.read(str(entry["src"])) if entry.get("src") is not None else entry.get("content")
    owner, group = (name_of(entry[key], key) if entry.get(key) is not None else "" for key in ("owner", "group"))
    return ListedFile(
        name,
        None if text is None else str(text),
        sources.rendered(name) if text is None else {},
        mode,
        owner,
        group,
        _hosts(entry),
        secret,
        _action(entry.get("on_change")),
    )


def _mode(value: object) -> int | None:
    if value is None:
        return None
    if isinstance(value, str) and re.fullmatch(r"(0o?)?[0-7]{3}|[0-7]{4}", value.strip()):
        mode = int(value, 8)
        if mode & 0o400 and not mode & 0o7002:
            return mode
        raise InputError(
            f"the mode {value} is unreadable for the owner, is world-writable, or has a setuid, setgid or sticky bit. "
            "Give another mode."
        )
    if isinstance(value, int) and value in (*_USUAL_MODES, *_USUAL_MODES_OF_PROGRAMS):
        return value
    raise InputError(f'its mode is {value!r}. Give octal digits in quotes, such as "0644".')


def _hosts(entry: Mapping[str, object]) -> list[str]:
    value = entry.get("hosts")
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if value is not None and not (isinstance(names, list | tuple) and names):
        raise InputError(f"its hosts are {value!r}. Name inventory groups, or omit hosts to select all Slurm hosts.")
    return [str(name) for name in names] if isinstance(names, list | tuple) else []


def _action(value: object) -> str | None:
    action = None if value is None else re.sub("[-_ ]+", " ", str(value).lower())
    if action is not None and action not in ACTIONS:
        raise InputError(f"its on_change is {value!r}. Give one of: {', '.join(ACTIONS)}.")
    return action
