"""report.prom, for node_exporter's textfile collector."""

from collections.abc import Iterator, Mapping

from . import moab
from .registry import SECTIONS
from .schema.document import Document
from .section import Metric


def render(document: Document) -> str:
    # All samples of a metric must be together under one heading, even if they come from different clusters.
    lines: dict[tuple[str, str], list[str]] = {}
    for common, metric in _metrics(document):
        samples = lines.setdefault((f"hpcops_{metric.name}", metric.help), [])
        samples += (f"{_labels({**common, **labels})} {value}\n" for labels, value in metric.samples)
    return "".join(
        f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{''.join(name + sample for sample in samples)}"
        for (name, meaning), samples in lines.items()
        if samples
    )


def _metrics(document: Document) -> Iterator[tuple[Mapping[str, str], Metric]]:
    """Yield each metric with the labels that all of its samples share."""
    yield {}, Metric("report_timestamp_seconds", "When the report was made.", [({}, document["time"])])
    for section in SECTIONS:
        for cluster in document["clusters"]:
            yield from (({"cluster": cluster["name"]}, metric) for metric in section.metrics(cluster))
    for server in document["moab"]:
        yield from (({}, metric) for metric in moab.metrics(server))


def _labels(labels: Mapping[str, str | None]) -> str:
    pairs = ",".join(f'{key}="{_escaped(text or "")}"' for key, text in labels.items())
    return "{" + pairs + "}" if pairs else ""


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
