"""Selects the hosts' files that become slurm_files entries. The selection uses checksums, not file contents."""

import fnmatch
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple, TypeVar

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.checks import PLAIN_NAME
from ...module_utils._slurm.conf.programs import BY_ROLE
from ...module_utils._slurm.host.site_files import FLATTENED, SECRET, UNSUPPORTED, SiteFile
from ...module_utils._slurm.trial.submit_filter import FILE_NAME as SUBMIT_FILTER
from .._planning.listed_files import MAX_FILES, MAX_MIB, MAX_TOTAL_MIB, read_files
from .._planning.slurm_files import PROGRAMS_SENT_FROM, is_sent
from .site import NoSources, Site

# A template with more versions than this would be unreadable.
MAX_VERSIONS = 8
_Key = TypeVar("_Key")


class FileVersion(NamedTuple):
    checksum: str
    hosts: list[str]  # the hosts that have this version
    targets: list[str]  # the same hosts, as inventory group and host names


class FileEntry(NamedTuple):
    name: str
    versions: list[FileVersion]  # more than one version makes the entry a template
    permissions: dict[str, str]  # the mode, owner and group, each only if all hosts agree
    targets: list[str]  # the entry's `hosts` value; empty means all hosts
    run_as: str


class SkippedFile(NamedTuple):
    name: str
    kind: str
    why: str
    hosts: list[str]
    is_written: bool


class FileSelection(NamedTuple):
    entries: list[FileEntry]
    left_out: list[SkippedFile]

    def to_copy(self) -> dict[str, dict[str, str]]:
        """Return the file names and checksums to copy from each host. Identical content is copied only once."""
        versions = {
            version.checksum: (version.hosts[0], entry.name) for entry in self.entries for version in entry.versions
        }
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for checksum, (host, name) in versions.items():
            wanted[host][name] = checksum
        return dict(wanted)


def choose(site: Site) -> FileSelection:
    by_name: dict[str, dict[str, SiteFile]] = defaultdict(dict)
    for host, files in site.files.items():
        for name, found in files.items():
            by_name[name][host] = found

    def rank(name: str) -> tuple[bool, str]:
        """Sort first the files that Slurm reads or runs, so that the size limits do not exclude them."""
        return "/" in name and not any(found.run_as for found in by_name[name].values()), name

    selection, size = FileSelection([], []), 0
    for name in sorted(by_name, key=rank):
        by_host = by_name[name]
        if name in site.included or any(found.left_out == FLATTENED for found in by_host.values()):
            continue
        taken = _importable_hosts(site, name, by_host)
        if taken:
            entry_size = sum({by_host[host].checksum: by_host[host].size for host in taken}.values())
            if len(selection.entries) < MAX_FILES and size + entry_size <= MAX_TOTAL_MIB << 20:
                selection.entries.append(_build_entry(site, name, {host: by_host[host] for host in taken}, by_host))
                size += entry_size
            else:
                _leave_out(by_host, taken, f"slurm_files allows only {MAX_FILES:,} files and {MAX_TOTAL_MIB} MiB")
        for (kind, why), hosts in _group_hosts(by_host, lambda found: found[:2]).items():
            if kind:
                is_written = any(by_host[host].is_written for host in hosts)
                selection.left_out.append(SkippedFile(name, kind, why, hosts, is_written))
    return selection


def _importable_hosts(site: Site, name: str, by_host: dict[str, SiteFile]) -> list[str]:
    """Return the hosts that one entry can cover, default version first. Marks the rest as skipped in `by_host`."""

    def importable() -> dict[str, SiteFile]:
        return {host: found for host, found in by_host.items() if not found.left_out}

    if any(found.left_out == SECRET for found in by_host.values()):
        _leave_out(by_host, importable(), "another host keeps it secret", SECRET)
    if importable() and _planner_refuses(site, name):
        _leave_out(by_host, importable(), "slurm_files does not accept that file name")
    is_program = _is_program(site, name)
    for mode, hosts in _group_hosts(importable(), lambda found: found.mode).items():
        if is_program and (not mode & 0o100 or _planner_refuses(site, name, mode)):
            _leave_out(by_host, hosts, f"slurm.conf names it as a program, and slurm_files refuses its mode {mode:04o}")
    if site.is_configless and _is_sent(site, name) and site.primary not in importable():
        _leave_out(by_host, importable(), "configless nodes get it from the controller, whose copy is not imported")
    if not importable():
        return []
    # Programs must also agree on the mode, because a program's entry without a mode gets 0755.
    variants = list(_group_hosts(importable(), lambda file: (file.checksum, file.mode if is_program else 0)).values())
    # Any top-level file may reach configless nodes, because Slurm also sends included files.
    must_match_primary = name == SUBMIT_FILTER or (site.is_configless and "/" not in name)
    must_match_primary = must_match_primary and site.primary in importable()
    variants.sort(
        key=lambda hosts: (
            must_match_primary and site.primary not in hosts,
            -sum(bool(by_host[host].run_as) for host in hosts),
            -len(hosts),
        )
    )
    samples = [by_host[hosts[0]] for hosts in variants]
    is_template = (
        not must_match_primary
        and len(variants) <= MAX_VERSIONS
        and all(found.is_unix_text and (found.mode == samples[0].mode or not is_program) for found in samples)
        # Leave room for Jinja escaping, which makes the text longer.
        and sum(found.size for found in samples) <= MAX_MIB << 16
    )
    for hosts in () if is_template else variants[1:]:
        _leave_out(by_host, hosts, "it differs from the imported version, and a path can have only one entry")
    return [host for hosts in variants for host in hosts if not by_host[host].left_out]


def _build_entry(site: Site, name: str, taken: Mapping[str, SiteFile], by_host: Collection[str]) -> FileEntry:
    without_file = site.files.keys() - by_host
    # A host without slurm.conf is either not set up yet or configless.
    will_get_file = _is_sent(site, name) and site.primary in taken if site.sends_files else True
    future_hosts = without_file & site.unconfigured if will_get_file else set()
    others = site.files.keys() - taken.keys() - future_hosts
    versions = [
        FileVersion(checksum, hosts, site.members.targets_for(hosts, site.files.keys() - set(hosts)))
        for checksum, hosts in _group_hosts(taken, lambda found: found.checksum).items()
    ]
    first, permissions = next(iter(taken.values())), {}
    if all(found.mode == first.mode for found in taken.values()) and not _planner_refuses(site, name, first.mode):
        permissions["mode"] = f"{first.mode:04o}"
    for key in ("owner", "group"):
        values = {getattr(found, key) for found in taken.values()}
        if len(values) == 1 and PLAIN_NAME.fullmatch(getattr(first, key)):
            permissions[key] = values.pop()
    targets = site.members.targets_for([*taken, *(future_hosts if site.sends_files else ())], others)
    is_for_all = site.knows_nodes and site.members.covers_all(targets) and not os.path.isabs(name)
    run_as = next((found.run_as for found in taken.values() if found.run_as), "")
    return FileEntry(name, versions, permissions, [] if is_for_all else targets, run_as)


def _group_hosts(by_host: Mapping[str, SiteFile], key: Callable[[SiteFile], _Key]) -> dict[_Key, list[str]]:
    hosts = defaultdict(list)
    for host, found in by_host.items():
        hosts[key(found)].append(host)
    return hosts


def _leave_out(by_host: dict[str, SiteFile], hosts: Iterable[str], why: str, kind: str = UNSUPPORTED) -> None:
    for host in hosts:
        by_host[host] = by_host[host]._replace(left_out=kind, why=why)


def _planner_refuses(site: Site, name: str, mode: int = 0o644) -> bool:
    entry = {"name": name, "content": "", "mode": f"{mode:04o}"}
    try:
        return read_files({"slurm_files": [entry], "slurm_config_dir": site.config_dir}, NoSources())[0].name != name
    except InputError:
        return True


def _is_program(site: Site, name: str) -> bool:
    """Whether site.yml would treat the file as a program."""
    patterns = (value for keys in BY_ROLE.values() for key in keys for value in site.values(key))
    path = os.path.join(site.config_dir, name)
    return any(pattern == name or fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def _is_sent(site: Site, name: str) -> bool:
    keys = [key for key, since in PROGRAMS_SENT_FROM.items() if site.release and site.release >= since]
    return is_sent(name, site.release) or ("/" not in name and any(name in site.values(key) for key in keys))
