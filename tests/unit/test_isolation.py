"""The tests are kept from this machine's Slurm, and from one another."""

import os
import subprocess
import sys

import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from tests.support.needs import skip_unless_ci
from tests.support.paths import ROOT
from tests.support.run import LOCAL, play, write_inventory

COVER_AND_LIST = """
import os, sys
from tests.support.hidden_slurm import cover_folders
cover_folders(sys.argv[1:])
print(os.listdir(sys.argv[1]), os.access(sys.argv[1], os.W_OK))
"""


def test_call_of_the_machines_slurm_is_recorded_and_fails(decoys):
    assert Runner().attempt(["slurmctld", "-V"]).rc == 1
    assert decoys.take_calls() == ["slurmctld -V"]


def test_covered_folder_is_empty_and_read_only_for_the_tests_alone(tmp_path):
    if os.geteuid() != 0:
        skip_unless_ci("covering a folder needs root")
    (tmp_path / "slurm.conf").touch()
    env = {**os.environ, "PYTHONPATH": str(ROOT / "collections")}
    seen = subprocess.check_output([sys.executable, "-c", COVER_AND_LIST, tmp_path], cwd=ROOT, env=env, text=True)
    assert seen == "[] False\n"
    assert os.listdir(tmp_path) == ["slurm.conf"]


def test_each_forked_run_has_a_temporary_folder_of_its_own(tmp_path):
    (tmp_path / "filter_plugins").mkdir()
    (tmp_path / "filter_plugins/folder.py").write_text(
        "from ansible import constants\n"
        "class FilterModule:\n"
        "    def filters(self): return {'local_tmp': lambda _: constants.DEFAULT_LOCAL_TMP}\n"
    )
    task = {"shell": f"echo {{{{ 0 | local_tmp }}}} >> {tmp_path}/folders; touch {{{{ 0 | local_tmp }}}}/secret"}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([{"hosts": "head", "gather_facts": False, "tasks": [task]}]))
    for _ in range(2):
        play(tmp_path / "play.yml", write_inventory(tmp_path, {"hosts": {"head": LOCAL}}))
    first, second = (tmp_path / "folders").read_text().split()
    assert first != second
    assert not any(map(os.path.exists, (first, second)))
