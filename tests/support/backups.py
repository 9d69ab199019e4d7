"""The manifest of a real backup of Slurm 24.11: job 1 runs, job 2 waits, and the next id is 3."""

import json

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.manifest import Manifest
from tests.support.paths import FIXTURES


def released_manifest():
    document = json.loads((FIXTURES / "formats/backup-1.json").read_text())
    return Manifest.from_dict({key: document[key] for key in Manifest._fields})
