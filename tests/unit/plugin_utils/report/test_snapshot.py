"""report-1.json is a snapshot that the first release wrote of the demo's cluster and the Moab example.

The expected values are from the other files of that run.
"""

import csv
import io
import json
import types
import typing

import lxml.html
import pytest

from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import files
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report.schema.document import Document
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report.schema.facts import Capacity
from tests.support.paths import FIXTURES


@pytest.fixture(scope="module")
def snapshot():
    return json.loads((FIXTURES / "formats/report-1.json").read_text())


def type_errors(value, kind, path=""):
    """Return the paths at which a value does not match its declared type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return min(
            (type_errors(value, one, path) for one in arguments), key=lambda found: (found == [path], len(found))
        )
    if typing.is_typeddict(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        wrong = [f"{path}.{key}" for key in sorted(kind.__required_keys__ - value.keys() | value.keys() - hints.keys())]
        return wrong + [
            one for key in hints if key in value for one in type_errors(value[key], hints[key], f"{path}.{key}")
        ]
    if origin in (list, dict) and isinstance(value, origin):
        items = value.values() if origin is dict else value
        return [one for item in items for one in type_errors(item, arguments[-1], f"{path}[]")]
    fits = value in arguments if origin is typing.Literal else type(value) is kind
    return [] if fits else [path]


def test_a_snapshot_of_the_first_release_fits_todays_types(snapshot):
    assert type_errors(snapshot, Document) == []


def test_missing_unknown_and_mistyped_keys_are_noticed():
    value = {"total": "4", "allocated": 1, "free": 3, "spare": 0}
    assert type_errors([value], list[Capacity]) == ["[].spare", "[].unavailable", "[].total"]


def test_a_snapshot_of_the_first_release_gives_every_format(snapshot):
    options = files.Options("out", ["html", "txt", "json", "csv", "prom"], "T", None, True, 0, False, 0)
    written = files.render(snapshot, options)

    assert {row["account"]: row["charge"] for row in csv.DictReader(io.StringIO(written["chargeback.csv"]))} == {
        "language": "9129.70",
        "vision": "2208.49",
        "physics": "1939.15",
        "climate": "1637.41",
        "biology": "775.15",
        "teaching": "140.03",
    }
    assert "15,829.93 USD (5,675 GPU-hours, 104 jobs)" in written["report.txt"]
    assert 'hpcops_nodes{cluster="demo",state="allocated"} 24\n' in written["report.prom"]
    assert 'hpcops_moab_idle_nodes{host="moab"} 11\n' in written["report.prom"]
    assert len(lxml.html.fromstring(written["report.html"]).xpath("//div[@class='tiles']/div")) == 36
    assert json.loads(written["report.json"]) == snapshot
