"""The way back from a new slurmctld, where root cannot read the state, as on NFS with root_squash."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.needs import skip_unless_ci
from tests.support.paths import ROOT

OWNER = 65534
WITHOUT_ROOTS_ACCESS = ("setpriv", "--bounding-set=-dac_override,-dac_read_search")
ROLL_BACK = """
import os, sys
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade import controller, daemons
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.host_upgrade import HostUpgrade
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.workspace import Workspace
folder = sys.argv[1]
assert not os.path.exists(folder + "/state/job_state")
daemons.stop_and_block = daemons.unblock = lambda *_: None
host = HostOptions("ctl1", ["primary"], folder, None, 10)
print(controller.restore_state(HostUpgrade(host, None, Workspace(folder + "/kept"), None, {})).has_scheduled)
"""


@pytest.mark.parametrize(("jobs", "has_scheduled", "nodes"), [("old", "", "old"), ("new", "yes", "new")])
def test_state_goes_back_unless_the_new_controller_has_saved_jobs(jobs, has_scheduled, nodes):
    if os.geteuid():
        skip_unless_ci("this needs root")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        files = {"kept/state/job_state": "old", "kept/state/node_state": "old", "state/job_state": jobs}
        files |= {"state/node_state": "new", "slurm.conf": f"StateSaveLocation={folder}/state\n"}
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        folder.chmod(0o755)
        for path in (folder / "state", *(folder / "state").iterdir()):
            os.chown(path, OWNER, OWNER)
            path.chmod(0o700)
        argv = [*WITHOUT_ROOTS_ACCESS, sys.executable, "-c", ROLL_BACK, folder]
        said = subprocess.check_output(argv, env={**os.environ, "PYTHONPATH": str(ROOT / "collections")}, text=True)
        assert (said.strip(), (folder / "state/node_state").read_text()) == (has_scheduled, nodes)
