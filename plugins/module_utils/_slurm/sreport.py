"""Builds sreport commands."""

from typing import List, Tuple


def command(tres: str, with_header: bool = False) -> Tuple[str, ...]:
    """Return sreport with its options. The report follows as further arguments, or on standard input."""
    header = [] if with_header else ["--noheader"]
    return ("sreport", *header, "--parsable2", f"--tres={tres}", "-t", "seconds", "--local")


def cluster_report(report: str, cluster: str, start: str, end: str, columns: str) -> List[str]:
    """Return the words that request one report. sreport reads the times in its own time zone."""
    return ["cluster", report, f"cluster={cluster}", f"start={start}", f"end={end}", f"format={columns}"]
