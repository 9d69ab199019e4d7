"""Renders the report's files and writes them to the report folder."""

import gzip
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._report_folder import Delivery, current_umask, parse_mode
from ...module_utils._slurm.times import DAY
from . import html, prometheus, spreadsheets, statements, text
from .schema.document import Document
from .section import TextForm

_SNAPSHOT_NAME = "snapshots/report-%Y%m%dT%H%M%SZ.json"
_FORMATS = ("html", "txt", "json", "prom")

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
    mode: object = None
    statements: bool = False
    publish: bool = False


def render(document: Document, options: Options) -> dict[str, str]:
    """Return each file's text, by its path in the report folder."""
    formats = options.formats
    files = {}
    statement_files = statements.render(document)
    # The jobs of the statements have files of their own, and would make the JSON many times larger.
    statements.drop_jobs(document)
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
    return {**files, **statement_files}


def delivery(document: Document, options: Options) -> Delivery:
    prunes = options.snapshots and options.snapshot_days
    return Delivery(
        mode=parse_mode(options.mode),
        replaces_statements=options.statements,
        oldest_snapshot=_snapshot_name(max(0, document["time"] - options.snapshot_days * DAY) if prunes else 0),
        branch=document.get("accounts"),
        report_names=[*(f"report.{name}" for name in _FORMATS), *spreadsheets.names()],
    )


def write_archive(path: Path, files: Mapping[str, str], what: Delivery) -> None:
    """Write the input of the module _report_publish. A published file is no more readable than a local one."""
    content = {"files": files, "delivery": what._asdict(), "most": 0o666 & ~current_umask()}
    path.write_bytes(gzip.compress(json.dumps(content).encode(), 1))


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
