"""Lowering and removing local licences that are held: what the rehearsal says, beside what the change really does."""

import json
import re

from tests.cluster.harness.daemons import SETTINGS, SlurmCluster
from tests.cluster.harness.inside import copy_code_into
from tests.cluster.harness.licenses import licensed_shape


def test_change_of_licenses_is_rehearsed(release, tmp_path):
    record = tmp_path / "record.json"
    with SlurmCluster(release) as cluster:
        cluster.configure(accounting=False)
        for name, text in licensed_shape(SETTINGS).files().items():
            (cluster.etc / name).write_text(text)
        cluster.start(nodes=[])
        copy_code_into(cluster)
        argv = ["python3", "-m", "tests.cluster.harness.licenses", json.dumps(SETTINGS), record]
        cluster.run("setsid", "--wait", *argv, timeout=None)
    results = json.loads(record.read_text())
    for change, result in results.items():
        assert result["predicted"] == list(result["lost"]) == [f"reservation {change}_reserved"]
        assert f"loses the reservation {change}_reserved" in result["refusal"]
        assert "has invalid licenses" in result["refusal"]
    assert re.search(
        r"lowered_pending would go from \d+ to 1, and the job .* wait for good", results["lowered"]["refusal"]
    )
    assert re.search(r"removed_pending would go from \d+ to 0, and .* start without it", results["removed"]["refusal"])
    assert "_running would go" not in str(results)
    # Each job's state, reason and licences, once the change was forced and the pending one was free to start.
    assert results["lowered"]["holders"] == {
        "running": "RUNNING None lowered_running:3",
        "pending": "PENDING Licenses lowered_pending:3",
        "reserved": "gone",
    }
    assert results["removed"]["holders"] == {
        "running": "RUNNING None (null)",
        "pending": "RUNNING None (null)",
        "reserved": "gone",
    }
