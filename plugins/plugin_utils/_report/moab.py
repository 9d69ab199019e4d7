"""The report's part for a Moab server, which follows the clusters."""

from collections.abc import Iterator

from . import words
from .schema.document import MoabNodeState, MoabServer
from .section import Metric
from .table import Column, Table

_BRIEF_NODES = 50


def table(server: MoabServer) -> Table:
    columns: list[Column[MoabNodeState]] = [
        Column("Node", "node", "name"),
        Column("State", "text", "state"),
        Column("Features", "text", lambda node: ",".join(node["features"])),
        Column("Blocked by", "long", lambda node: ", ".join(node["blocked_by"]) or None),
    ]
    return Table("moab", "Nodes", columns, server["nodes"])


def heading(server: MoabServer) -> str:
    account = f" for {server['account']}" if server["account"] else ""
    state = "UNREACHABLE" if server["error"] else words.count(len(server["idle"]), "idle node") + account
    return f"Moab on {server['host']}: {state}"


def lines(server: MoabServer, brief: bool) -> Iterator[str]:
    if server["error"]:
        yield words.visible(server["error"])
    yield from map(words.visible, server.get("notes", ()))
    nodes = server["nodes"][: _BRIEF_NODES if brief else None]
    for node in nodes:
        yield words.visible(f"{node['name']} {node['state']} {','.join(node['features'])}")
    if len(nodes) < len(server["nodes"]):
        yield f"... and {len(server['nodes']) - len(nodes):,} more"


def metrics(server: MoabServer) -> Iterator[Metric]:
    labels = {"host": server["host"]}
    yield Metric("moab_up", "Whether Moab answered.", [(labels, int(not server["error"]))])
    if not server["error"]:
        yield Metric("moab_idle_nodes", "Moab's nodes that are idle and not reserved.", [(labels, len(server["idle"]))])
