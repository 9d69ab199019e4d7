"""Writes a report into a folder, on the control node or on the host that it is published to."""

import contextlib
import glob
import json
import os
import re
from typing import Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from ._errors import InputError
from ._files import remove_file, write_atomically

_SNAPSHOT = re.compile(r"snapshots/report-[0-9]{8}T[0-9]{6}Z\.json")
# A statement, or a list of a statement's jobs, has one of these near its start. Other files are the site's own.
_STATEMENT = re.compile(rb"^cluster,statement,|<title>Statement for ")


class Delivery(NamedTuple):
    """What to do in a folder, besides writing the files."""

    mode: Optional[int]  # None follows the umask
    replaces_statements: bool
    oldest_snapshot: str  # snapshots with an earlier name are removed
    branch: Optional[List[str]]  # the accounts that the report is limited to
    report_names: List[str]  # every file that a report can have, apart from statements and snapshots


def parse_mode(value: object) -> Optional[int]:
    """YAML reads an unquoted 0640 as an octal number, and 640 as a decimal one, which is no sensible mode."""
    if value in (None, ""):
        return None
    text = f"{value:o}" if isinstance(value, int) else str(value)
    mode = int(text, 8) if re.fullmatch("0?[0-7]{3}", text) else -1
    if mode & ~0o664 or not mode & 0o400:
        raise InputError(f'report_mode is {value!r}. Give a mode of at most 0664, in quotes, such as "0640".')
    return mode


def current_umask() -> int:
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def deliver(folder: str, files: Mapping[str, str], delivery: Delivery, most: int = 0o666) -> None:
    """`most` limits the mode that the umask gives."""
    mode = most & ~current_umask() if delivery.mode is None else delivery.mode
    snapshots = sorted(filter(_SNAPSHOT.fullmatch, _names(folder, "snapshots/*")))
    if delivery.branch is not None:
        _check_snapshots(folder, snapshots, delivery.branch)
    path = folder
    try:
        for path in sorted({os.path.dirname(os.path.join(folder, name)) for name in files}):
            _make_folder(path, mode)
        for name, content in files.items():
            path = os.path.join(folder, name)
            write_atomically(path, content, mode, sync=not name.startswith("statements/"))
        outdated = [name for name in snapshots if name < delivery.oldest_snapshot]
        outdated += delivery.report_names if delivery.branch is not None else []
        outdated += _statements(folder, files) if delivery.replaces_statements or delivery.branch is not None else []
        for path in (os.path.join(folder, name) for name in outdated if name not in files):
            remove_file(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose a folder that this user may write.") from error
    for name in _names(folder, "statements/*/"):
        with contextlib.suppress(OSError):
            os.rmdir(os.path.join(folder, name))


def _make_folder(path: str, file_mode: int) -> None:
    """Whoever may read the files may enter a new folder."""
    if not os.path.isdir(path):
        _make_folder(os.path.dirname(path), file_mode)
        os.mkdir(path)
        os.chmod(path, os.stat(path).st_mode & 0o7000 | 0o700 | file_mode | (file_mode & 0o444) >> 2)


def _names(folder: str, pattern: str) -> Iterator[str]:
    paths = glob.glob(os.path.join(glob.escape(folder), pattern), recursive=True)
    return (path[len(os.path.join(folder, "")) :] for path in paths)


def _statements(folder: str, current: Iterable[str]) -> Iterator[str]:
    """Yield the statements of earlier runs."""
    for name in set(_names(folder, "statements/**/*.*")).difference(current):
        if name.endswith((".html", ".csv")) and os.path.isfile(os.path.join(folder, name)):
            with open(os.path.join(folder, name), "rb") as file:
                if _STATEMENT.search(file.read(1000)):
                    yield name


def _check_snapshots(folder: str, snapshots: Sequence[str], branch: Sequence[str]) -> None:
    """Snapshots cannot be made again, so they are not removed. The first and the last stand for all."""
    for name in {*snapshots[:1], *snapshots[-1:]}:
        with contextlib.suppress(ValueError), open(os.path.join(folder, name), encoding="utf-8") as file:
            if json.load(file).get("accounts") != list(branch):
                raise InputError(
                    f"{folder} has snapshots that may show other accounts, such as {name}. "
                    "Give the report for report_accounts a folder of its own, or move the snapshots away."
                )
