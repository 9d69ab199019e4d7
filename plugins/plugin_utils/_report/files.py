"""Renders the report's files and writes them to the report folder."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._files import write_atomically
from . import html, prometheus, spreadsheets, statements, text
from .schema.document import Document
from .section import TextForm

_SNAPSHOT_NAME = "snapshots/report-%Y%m%dT%H%M%SZ.json"
_SNAPSHOT = re.compile(r"snapshots/report-[0-9]{8}T[0-9]{6}Z\.json")

_one_line = json.JSONEncoder(ensure_ascii=False).encode


class Options(NamedTuple):
    dir: str
    formats: Sequence[str]
    title: str
    timezone: str | None
    usage: bool
    refresh_seconds: int
    snapshots: bool
    snapshot_days: int
    accounts: Sequence[str] = ()
    max_jobs: int = 500


def render(document: Document, options: Options) -> dict[str, str]:
    """Return each file's text, by its path in the report folder."""
    formats = options.formats
    files = {}
    if "html" in formats:
        files["report.html"] = html.render(document, options.title, options.refresh_seconds)
    if "txt" in formats:
        files["report.txt"] = text.render(document, options.title, TextForm(max_jobs=options.max_jobs))
    if "prom" in formats:
        files["report.prom"] = prometheus.render(document)
    if "csv" in formats:
        files.update(spreadsheets.render(document, options.usage))
    if "json" in formats:
        files["report.json"] = _json(document)
    if options.snapshots:
        files[_snapshot_name(document["time"])] = _json(document)
    return {**files, **statements.render(document)}


def write(folder: Path, files: Mapping[str, str]) -> None:
    for name, content in files.items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(str(path), content)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Set report_dir to a folder of yours.") from error


def prune_snapshots(folder: Path, before: int) -> None:
    """Remove the snapshots whose file name has a time earlier than `before`. Other files are kept."""
    oldest = _snapshot_name(max(before, 0))
    for path in folder.glob("snapshots/*"):
        name = f"snapshots/{path.name}"
        if _SNAPSHOT.fullmatch(name) and name < oldest:
            path.unlink()


def _snapshot_name(instant: int) -> str:
    return time.strftime(_SNAPSHOT_NAME, time.gmtime(instant))


def _json(document: Document) -> str:
    return _indented(document, "\n") + "\n"


def _indented(value: object, line: str) -> str:
    """Format JSON with one line for each job or other row. This suits grep and is much faster than `indent`."""
    inner = line + " "
    if isinstance(value, dict) and value:
        members = (f"{inner}{_one_line(key)}: {_indented(item, inner)}" for key, item in value.items())
        return f"{{{','.join(members)}{line}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        # Only clusters and Moab servers have a host.
        items = (_indented(item, inner) if "host" in item else _one_line(item) for item in value)
        return f"[{inner}{(',' + inner).join(items)}{line}]"
    return _one_line(value)
