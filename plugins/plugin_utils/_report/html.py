"""report.html: one file that needs no network."""

import base64
import hashlib
from pathlib import Path

import jinja2

from . import moab, words
from .charts import Charts
from .node_map import NodeMap
from .page_data import page_data
from .registry import PAGE_ROWS, SECTIONS
from .schema.document import ClusterReport, Document
from .summary import counts
from .table import Table

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("search.js", "tables.js", "map.js", "report.js")
# The page's script renders the remaining rows on demand.
_FIRST_ROWS = 100

_Panel = tuple[str, Table | Charts | NodeMap]  # the string names the macro in parts.html.j2 that renders it


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(words=words, first_rows=_FIRST_ROWS)
    return environment.get_template(name)


def render(document: Document, title: str, refresh_seconds: int) -> str:
    script = "\n".join(['"use strict";', *((_PAGE / name).read_text(encoding="utf-8") for name in _SCRIPTS)])
    panels = [_panels(cluster) for cluster in document["clusters"]]
    servers = [{**server, "table": moab.table(server)} for server in document["moab"]]
    blocks = {f"c{at}-{key}": block for at, own in enumerate(panels, 1) for key, (_, block) in own.items()}
    blocks.update({f"m{at}-moab": moab.table(one) for at, one in enumerate(document["moab"], 1) if one["nodes"]})
    return template("report.html.j2").render(
        title=title,
        time=document["time"],
        refresh_seconds=refresh_seconds,
        clusters=list(map(_cluster, document["clusters"], panels)),
        counts=[counts(cluster) for cluster in document["clusters"]],
        moab=servers,
        data=page_data(
            {name: block for name, block in blocks.items() if isinstance(block, Table)},
            {name: block.groups() for name, block in blocks.items() if isinstance(block, NodeMap)},
        ),
        style=(_PAGE / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _cluster(cluster: ClusterReport, panels: dict[str, _Panel]) -> dict[str, object]:
    placed = {key for row in PAGE_ROWS for key in row}
    rows = [*PAGE_ROWS, *((key,) for key in panels if key not in placed)]
    return {
        **cluster,
        "headlines": [headline for section in SECTIONS for headline in section.headlines(cluster)],
        "panels": panels,
        "rows": [shown for row in rows if (shown := [key for key in row if key in panels])],
    }


def _panels(cluster: ClusterReport) -> dict[str, _Panel]:
    panels: dict[str, _Panel] = {}
    for block in (block for section in SECTIONS for block in section.blocks(cluster)):
        if isinstance(block, Table) and block.on_page and block.length:
            panels[block.key] = "table_panel", block
        elif isinstance(block, Charts):
            panels[block.key] = "charts_panel", block
        elif isinstance(block, NodeMap):
            panels[block.key] = "map_panel", block
    return panels
