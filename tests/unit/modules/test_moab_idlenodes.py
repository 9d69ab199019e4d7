import yaml

from tests.support.paths import ROOT
from tests.support.run import run_module

POOLS = yaml.safe_load((ROOT / "examples/moab/group_vars/moab_server.yml").read_text())["moab_pools"]
MOCKS = ROOT / "tests/mocks/moab"


def test_idle_nodes_from_the_commands_in_check_mode():
    options = {"account": "course_flux", "pools": POOLS, "features": "ib, flux", "walltime": 7200}
    result = run_module("moab_idlenodes", bin_dir=MOCKS, check_mode=True, **options)
    assert (result["changed"], result["idle"], len(result["hardware"])) == (False, ["nyx2", "nyx4", "nyx5"], 16)
    assert result["nodes"][0] == {"name": "nyx2", "state": "Idle", "features": ["flux", "ib"], "blocked_by": []}


def test_unbounded_retries_are_refused():
    assert "from 0 to 10" in run_module("moab_idlenodes", bin_dir=MOCKS, retries=1000, succeeds=False)["msg"]
