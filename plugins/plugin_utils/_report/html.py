"""report.html: one file that needs no network."""

import base64
import hashlib
from pathlib import Path

import jinja2

from . import moab, words
from .charts import Charts
from .node_map import NodeMap
from .registry import PAGE_ROWS, SECTIONS
from .schema import Cluster, Document
from .summary import counts
from .table import Table

_PAGE = Path(__file__).with_name("page")
_MOST_ROWS = 500
_MOST_MOAB_ROWS = 2000


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["words"] = words
    return environment.get_template(name)


def render(document: Document, title: str, refresh_seconds: int) -> str:
    script = (_PAGE / "report.js").read_text(encoding="utf-8")
    return template("report.html.j2").render(
        title=title,
        time=document["time"],
        refresh_seconds=refresh_seconds,
        clusters=[_cluster(cluster) for cluster in document["clusters"]],
        counts=[counts(cluster) for cluster in document["clusters"]],
        moab=[{**server, "table": moab.table(server).first(_MOST_MOAB_ROWS)} for server in document["moab"]],
        style=(_PAGE / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _cluster(cluster: Cluster) -> dict[str, object]:
    panels = _panels(cluster)
    placed = {key for row in PAGE_ROWS for key in row}
    rows = [*PAGE_ROWS, *((key,) for key in panels if key not in placed)]
    return {
        **cluster,
        "headlines": [headline for section in SECTIONS for headline in section.headlines(cluster)],
        "panels": panels,
        "rows": rows,
    }


def _panels(cluster: Cluster) -> dict[str, tuple[str, Table | Charts | NodeMap]]:
    """By key, each with the name of the macro in parts.html.j2 that draws it."""
    panels: dict[str, tuple[str, Table | Charts | NodeMap]] = {}
    for block in (block for section in SECTIONS for block in section.blocks(cluster)):
        if isinstance(block, Table) and block.on_page and block.length:
            panels[block.key] = "table_panel", block.first(_MOST_ROWS)
        elif isinstance(block, Charts):
            panels[block.key] = "charts_panel", block
        elif isinstance(block, NodeMap):
            panels[block.key] = "map_panel", block
    return panels
