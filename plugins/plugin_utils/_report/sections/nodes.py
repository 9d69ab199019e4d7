"""The nodes by state."""

import functools
from collections.abc import Iterator
from typing import TypedDict

from ....module_utils._hostlist import expand, fold
from ....module_utils._slurm.nodes import PROBLEMS
from .. import words
from ..lookups import count_problem_nodes, is_outage, nodes_of
from ..node_map import NodeMap
from ..schema.document import ClusterReport
from ..schema.facts import Nodes
from ..section import Block, Headline, Metric, Section, TextForm, TextLines
from ..table import Column, Table


class _State(TypedDict):
    state: str
    nodes: int


def _headlines(cluster: ClusterReport) -> Iterator[Headline]:
    if nodes := nodes_of(cluster):
        total, problems = nodes["total"], count_problem_nodes(nodes)
        detail = f"{nodes['by_state'].get('idle', 0):,} idle, {problems:,} with a problem"
        shares = words.share(total - problems, total), words.share(problems, total)
        yield Headline("Healthy nodes", f"{total - problems:,}", f"of {total:,}", detail, *shares, is_outage(nodes))


def _blocks(cluster: ClusterReport) -> Iterator[Block]:
    nodes = nodes_of(cluster)
    if not nodes or not nodes["total"]:
        return
    columns: list[Column[_State]] = [
        Column("State", "state", "state"),
        Column("Nodes", "count", "nodes"),
        Column("Share", "share", lambda row: row["nodes"] / nodes["total"]),
    ]
    rows = [_State(state=state, nodes=number) for state, number in nodes["by_state"].items()]
    rows.sort(key=lambda row: -row["nodes"])
    states = Table("states", "Nodes by state", columns, rows, in_terminal=True, on_page=False)
    yield states
    yield TextLines(functools.partial(_idle, nodes))
    yield NodeMap("map", "Nodes", nodes, legend=states)


def _idle(nodes: Nodes, form: TextForm) -> Iterator[str]:
    names = fold(name for group in nodes["groups"] if group["state"] == "idle" for name in expand(group["hostlist"]))
    if names:
        yield f"  Idle: {words.visible(words.short(names, 110) if form.brief else names)}"


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    if nodes := nodes_of(cluster):
        # Report 0 rather than omitting the series, so that an alert can clear.
        states = {**dict.fromkeys(("allocated", "mixed", "idle", *PROBLEMS), 0), **nodes["by_state"]}
        yield Metric("nodes", "Nodes by state, each node once.", [({"state": key}, n) for key, n in states.items()])
        yield Metric(
            "node_problem",
            "1 for a node that is down, drained or failing.",
            [({"node": one["name"], "state": one["state"], "reason": one["reason"]}, 1) for one in nodes["problems"]],
        )


SECTION = Section(headlines=_headlines, blocks=_blocks, metrics=_metrics)
