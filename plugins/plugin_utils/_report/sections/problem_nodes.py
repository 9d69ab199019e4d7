"""The nodes that are down, drained or failing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._hostlist import fold
from .. import words
from ..lookups import count_failed_nodes, count_problem_nodes, is_outage, nodes_of
from ..schema.document import ClusterReport, Finding, Severity
from ..schema.facts import NodeCounts, Nodes, ProblemNode
from ..section import Section, Sheet, finding
from ..table import Column, Table

_PROBLEMS: Sequence[tuple[Severity, Sequence[str], str]] = (
    ("critical", ("down",), "down"),
    ("critical", ("not_responding",), "not responding"),
    ("critical", ("invalid",), "registered with less than slurm.conf says"),
    ("warning", ("failing",), "failing"),
    ("warning", ("drained", "draining"), "drained or draining"),
)


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    if nodes := nodes_of(cluster):
        yield from _outages(cluster, nodes)
        for severity, states, problem in _PROBLEMS:
            if total := sum(nodes["by_state"].get(state, 0) for state in states):
                listed = [node for node in nodes["problems"] if node["state"] in states]
                yield finding(severity, f"{words.count(total, 'node')} {problem}", _by_reason(listed), "problems")


def _outages(cluster: ClusterReport, nodes: Nodes) -> Iterator[Finding]:
    """Report an outage as critical, even if each node's own state, such as drained, is only a warning."""

    def count(own: NodeCounts) -> str:
        return f"{count_failed_nodes(own):,} of {words.count(own['total'], 'node')} out of service"

    if is_outage(nodes):
        left = f"{words.percent(count_failed_nodes(nodes) / nodes['total'])} of the cluster starts no jobs."
        yield finding("critical", f"Outage: {count(nodes)}", left, "problems")
        return
    partitions = cluster["slurm"].get("partitions", []) if cluster["slurm"] else []
    # One drained node in a very small partition is not an outage.
    out = [one for one in partitions if is_outage(one["nodes"]) and count_failed_nodes(one["nodes"]) > 1]
    if out:
        detail = words.some([f"{one['name']} has {count(one['nodes'])}" for one in out])
        yield finding("critical", f"Outage in {words.count(len(out), 'partition')}", detail, "partitions")


def _by_reason(nodes: Sequence[ProblemNode]) -> str:
    reasons = Counter(node["reason"] for node in nodes)
    parts = []
    for reason, number in reasons.most_common(3):
        names = fold(node["name"] for node in nodes if node["reason"] == reason)
        which = names if len(names) <= 40 else words.count(number, "node")
        parts.append(f"{which}: {words.short(reason, 80)}" if reason else which)
    more = [words.count(len(reasons) - 3, "other reason")] if len(reasons) > 3 else []
    return "; ".join([*parts, *more])


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    """Nodes with the same state, reason, user and minute share a row."""
    nodes = nodes_of(cluster)
    if not nodes:
        return
    by_event: dict[tuple[object, ...], list[ProblemNode]] = {}
    for node in nodes["problems"]:
        by_event.setdefault((node["state"], node["reason"], node["user"], (node["time"] or 0) // 60), []).append(node)
    rows = [{**same[0], "name": fold(node["name"] for node in same), "count": len(same)} for same in by_event.values()]
    columns: list[Column[Mapping[str, object]]] = [
        Column("Nodes", "node", "name"),
        Column("Count", "count", "count"),
        Column("State", "state", "state"),
        Column("Reason", "long", "reason"),
        Column("Set by", "text", "user"),
        Column("Since", "moment", "time"),
    ]
    unlisted = count_problem_nodes(nodes) - len(nodes["problems"])
    note = f"{words.count(unlisted, 'more node')} with a problem, not listed" if unlisted else ""
    yield Table("problems", "Problem nodes", columns, rows, note=note, in_terminal=True)


def _rows(cluster: ClusterReport) -> list[ProblemNode]:
    return nodes["problems"] if (nodes := nodes_of(cluster)) else []


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    sheets=[Sheet("problem_nodes.csv", ("name", "state", "reason", "user", "time"), _rows, times=["time"])],
)
