"""The nodes that are down, drained or failing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._hostlist import fold
from .. import words
from ..lookups import count_problem_nodes, nodes_of
from ..schema import Cluster, Finding, ProblemNode, Severity
from ..section import Section, Sheet, finding
from ..table import Column, Table

_PROBLEMS: Sequence[tuple[Severity, Sequence[str], str]] = (
    ("critical", ("down",), "down"),
    ("critical", ("not_responding",), "not responding"),
    ("critical", ("invalid",), "registered with less than slurm.conf says"),
    ("warning", ("failing",), "failing"),
    ("warning", ("drained", "draining"), "drained or draining"),
)


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    if nodes := nodes_of(cluster):
        for severity, states, problem in _PROBLEMS:
            if total := sum(nodes["by_state"].get(state, 0) for state in states):
                listed = [node for node in nodes["problems"] if node["state"] in states]
                yield finding(severity, f"{words.count(total, 'node')} {problem}", _by_reason(listed), "problems")


def _by_reason(nodes: Sequence[ProblemNode]) -> str:
    reasons = Counter(node["reason"] for node in nodes)
    parts = []
    for reason, number in reasons.most_common(3):
        names = fold(node["name"] for node in nodes if node["reason"] == reason)
        which = names if len(names) <= 40 else words.count(number, "node")
        parts.append(f"{which}: {words.short(reason, 80)}" if reason else which)
    more = [words.count(len(reasons) - 3, "other reason")] if len(reasons) > 3 else []
    return "; ".join([*parts, *more])


def _blocks(cluster: Cluster) -> Iterator[Table]:
    """Nodes that one command or one event took out share a row."""
    nodes = nodes_of(cluster)
    if not nodes:
        return
    alike: dict[tuple[object, ...], list[ProblemNode]] = {}
    for node in nodes["problems"]:
        alike.setdefault((node["state"], node["reason"], node["user"], (node["time"] or 0) // 60), []).append(node)
    rows = [{**same[0], "name": fold(node["name"] for node in same), "count": len(same)} for same in alike.values()]
    columns: list[Column[Mapping[str, object]]] = [
        Column("Nodes", "list", "name"),
        Column("Count", "count", "count"),
        Column("State", "state", "state"),
        Column("Reason", "long", "reason"),
        Column("Set by", "text", "user"),
        Column("Since", "moment", "time"),
    ]
    unlisted = count_problem_nodes(nodes) - len(nodes["problems"])
    note = f"{words.count(unlisted, 'more node')} with a problem, not listed" if unlisted else ""
    yield Table("problems", "Problem nodes", columns, rows, note=note, in_terminal=True)


def _rows(cluster: Cluster) -> Iterator[Mapping[str, object]]:
    if nodes := nodes_of(cluster):
        for node in nodes["problems"]:
            yield {**node, "time": None if node["time"] is None else words.iso(node["time"])}


SECTION = Section(
    findings=_findings,
    blocks=_blocks,
    sheets=[Sheet("problem_nodes.csv", ("name", "state", "reason", "user", "time"), _rows)],
)
