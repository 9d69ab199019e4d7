"""report.html: one file that needs no network."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from . import words
from .charts import usage_charts
from .document import Document, summary
from .headlines import headlines
from .node_map import node_map
from .tables import Row, live_tables, moab_table
from .usage_tables import usage_tables

_PAGE = Path(__file__).with_name("page")
_MOST_ROWS = 500
_MOST_MOAB_ROWS = 2000


def render(document: Document, title: str, refresh_seconds: int) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["words"] = words
    script = (_PAGE / "report.js").read_text(encoding="utf-8")
    return environment.get_template("report.html.j2").render(
        title=title,
        time=document["time"],
        refresh_seconds=refresh_seconds,
        clusters=[_cluster(cluster) for cluster in document["clusters"]],
        counts=summary(document)["clusters"],
        moab=[{**server, "table": moab_table(server).first(_MOST_MOAB_ROWS)} for server in document["moab"]],
        style=(_PAGE / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _cluster(cluster: Row) -> dict[str, Any]:
    slurm, usage = cluster["slurm"], cluster["usage"]
    tables = {**(live_tables(slurm) if slurm else {}), **usage_tables(cluster)}
    counted = bool(usage and usage["available"])
    return {
        **cluster,
        "headlines": headlines(cluster),
        "tables": {key: table.first(_MOST_ROWS) for key, table in tables.items()},
        "map": node_map(slurm["nodes"]) if slurm and slurm.get("nodes", {}).get("total") else None,
        "period": words.period(usage["period"]) if counted else None,
        "charts": usage_charts(usage) if counted else [],
    }
