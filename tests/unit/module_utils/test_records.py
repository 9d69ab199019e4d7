import datetime
import json

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils import _records
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import FileState, Survey


def test_nested_records_keep_their_types_and_their_bytes():
    survey = Survey({"a\udcff": FileState("x", 0o644)}, True, False, recorded=[], running_jobs=[])
    (copy,) = _records.loads(_records.dumps([survey]))
    assert (copy, type(copy), type(copy.files["a\udcff"])) == (survey, Survey, FileState)


def test_unquoted_date_arrives_as_text():
    assert _records.loads(_records.dumps({"from": datetime.date(2031, 3, 1)})) == {"from": "2031-03-01"}


@pytest.mark.parametrize("name", ["os:system", "..plugin_utils._actions:Action", "._files:remove_file", "._files:os"])
def test_target_cannot_make_the_control_node_call_anything_but_a_record(name, tmp_path):
    (tmp_path / "kept").touch()
    with pytest.raises(ParseError):
        _records.loads(json.dumps({"__record__": name, "values": [str(tmp_path / "kept")]}))
    assert (tmp_path / "kept").exists()
