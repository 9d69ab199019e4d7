"""Which of the files that the hosts have become entries of slurm_files. It needs their checksums, not their texts."""

import fnmatch
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple, TypeVar

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.checks import PLAIN_NAME
from ...module_utils._slurm.conf.programs import BY_ROLE
from ...module_utils._slurm.host.site_files import FLATTENED, SECRET, UNFIT, Found
from ...module_utils._slurm.trial.submit_filter import FILE_NAME as SUBMIT_FILTER
from .._planning.listed_files import MAX_FILES, MAX_MIB, MAX_TOTAL_MIB, read_files
from .._planning.slurm_files import PROGRAMS_SENT_FROM, is_sent
from .site import NoSources, Site

# More texts than this are no pattern that a template would make plain.
MAX_TEXTS = 8
_Key = TypeVar("_Key")


class Text(NamedTuple):
    checksum: str
    hosts: list[str]  # those that have it
    words: list[str]  # the same, as groups and hosts


class Entry(NamedTuple):
    name: str
    texts: list[Text]  # several make a template
    traits: dict[str, str]  # the mode, owner and group, each where the hosts agree on it
    words: list[str]  # its `hosts`; none for all
    run_as: str


class LeftOut(NamedTuple):
    name: str
    kind: str
    why: str
    hosts: list[str]
    is_written: bool


class Choice(NamedTuple):
    entries: list[Entry]
    left_out: list[LeftOut]

    def to_copy(self) -> dict[str, dict[str, str]]:
        """For each host to copy from, the names with their checksums. No text is copied twice."""
        texts = {text.checksum: (text.hosts[0], entry.name) for entry in self.entries for text in entry.texts}
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for checksum, (host, name) in texts.items():
            wanted[host][name] = checksum
        return dict(wanted)


def choose(site: Site) -> Choice:
    by_name: dict[str, dict[str, Found]] = defaultdict(dict)
    for host, files in site.files.items():
        for name, found in files.items():
            by_name[name][host] = found

    def rank(name: str) -> tuple[bool, str]:
        """What Slurm itself reads or runs must not be what the limits leave out."""
        return "/" in name and not any(found.run_as for found in by_name[name].values()), name

    choice, size = Choice([], []), 0
    for name in sorted(by_name, key=rank):
        have = by_name[name]
        if name in site.included or any(found.left_out == FLATTENED for found in have.values()):
            continue
        taken = _take(site, name, have)
        if taken:
            own_size = sum({have[host].checksum: have[host].size for host in taken}.values())
            if len(choice.entries) < MAX_FILES and size + own_size <= MAX_TOTAL_MIB << 20:
                choice.entries.append(_entry(site, name, {host: have[host] for host in taken}, have))
                size += own_size
            else:
                _leave_out(have, taken, f"slurm_files takes {MAX_FILES:,} files and {MAX_TOTAL_MIB} MiB")
        for (kind, why), hosts in _grouped(have, lambda found: found[:2]).items():
            if kind:
                choice.left_out.append(LeftOut(name, kind, why, hosts, any(have[host].is_written for host in hosts)))
    return choice


def _take(site: Site, name: str, have: dict[str, Found]) -> list[str]:
    """The hosts that one entry can describe, those with the usual text first. The others are marked in `have`."""

    def fit() -> dict[str, Found]:
        return {host: found for host, found in have.items() if not found.left_out}

    if any(found.left_out == SECRET for found in have.values()):
        _leave_out(have, fit(), "another host keeps it secret", SECRET)
    if fit() and _refuses(site, name):
        _leave_out(have, fit(), "slurm_files does not take that name")
    is_program = _is_program(site, name)
    for mode, hosts in _grouped(fit(), lambda found: found.mode).items():
        if is_program and (not mode & 0o100 or _refuses(site, name, mode)):
            _leave_out(have, hosts, f"slurm.conf names it as a program, and slurm_files refuses its mode {mode:04o}")
    if site.is_configless and _is_sent(site, name) and site.primary not in fit():
        _leave_out(have, fit(), "configless nodes get it from the controller, whose own is not imported")
    if not fit():
        return []
    # Without a mode of its own, a program would be given 0755.
    kinds = list(_grouped(fit(), lambda found: (found.checksum, found.mode * is_program)).values())
    # Slurm also sends what a file that it sends includes.
    is_the_primarys = name == SUBMIT_FILTER or (site.is_configless and "/" not in name)
    is_the_primarys = is_the_primarys and site.primary in fit()
    kinds.sort(
        key=lambda hosts: (
            is_the_primarys and site.primary not in hosts,
            -sum(bool(have[host].run_as) for host in hosts),
            -len(hosts),
        )
    )
    firsts = [have[hosts[0]] for hosts in kinds]
    is_template = (
        not is_the_primarys
        and len(kinds) <= MAX_TEXTS
        and all(found.is_lines and (found.mode == firsts[0].mode or not is_program) for found in firsts)
        # Room for what escaping adds.
        and sum(found.size for found in firsts) <= MAX_MIB << 16
    )
    for hosts in () if is_template else kinds[1:]:
        _leave_out(have, hosts, "it differs from the one that was imported, and a path has one entry")
    return [host for hosts in kinds for host in hosts if not have[host].left_out]


def _entry(site: Site, name: str, taken: Mapping[str, Found], have: Collection[str]) -> Entry:
    lacking = site.files.keys() - have
    # A host without a slurm.conf is yet to be set up, or is sent its files.
    is_owed = _is_sent(site, name) and site.primary in taken if site.sends_files else True
    owed = lacking & site.unconfigured if is_owed else set()
    others = site.files.keys() - taken.keys() - owed
    texts = [
        Text(checksum, hosts, site.members.naming(hosts, site.files.keys() - set(hosts)))
        for checksum, hosts in _grouped(taken, lambda found: found.checksum).items()
    ]
    first, traits = next(iter(taken.values())), {}
    if all(found.mode == first.mode for found in taken.values()) and not _refuses(site, name, first.mode):
        traits["mode"] = f"{first.mode:04o}"
    for key in ("owner", "group"):
        values = {getattr(found, key) for found in taken.values()}
        if len(values) == 1 and PLAIN_NAME.fullmatch(getattr(first, key)):
            traits[key] = values.pop()
    words = site.members.naming([*taken, *(owed if site.sends_files else ())], others)
    is_for_all = site.knows_nodes and site.members.are_all(words) and not os.path.isabs(name)
    run_as = next((found.run_as for found in taken.values() if found.run_as), "")
    return Entry(name, texts, traits, [] if is_for_all else words, run_as)


def _grouped(have: Mapping[str, Found], key: Callable[[Found], _Key]) -> dict[_Key, list[str]]:
    hosts = defaultdict(list)
    for host, found in have.items():
        hosts[key(found)].append(host)
    return hosts


def _leave_out(have: dict[str, Found], hosts: Iterable[str], why: str, kind: str = UNFIT) -> None:
    for host in hosts:
        have[host] = have[host]._replace(left_out=kind, why=why)


def _refuses(site: Site, name: str, mode: int = 0o644) -> bool:
    entry = {"name": name, "content": "", "mode": f"{mode:04o}"}
    try:
        return read_files({"slurm_files": [entry], "slurm_config_dir": site.config_dir}, NoSources())[0].name != name
    except InputError:
        return True


def _is_program(site: Site, name: str) -> bool:
    """As site.yml judges it."""
    patterns = (value for keys in BY_ROLE.values() for key in keys for value in site.values(key))
    path = os.path.join(site.config_dir, name)
    return any(pattern == name or fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def _is_sent(site: Site, name: str) -> bool:
    keys = [key for key, since in PROGRAMS_SENT_FROM.items() if site.release and site.release >= since]
    return is_sent(name, site.release) or ("/" not in name and any(name in site.values(key) for key in keys))
