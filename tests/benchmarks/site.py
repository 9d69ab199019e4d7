"""site.yml, files only and limited to the controller, with 10,000 declared hosts of three interleaved kinds.

The floor is a playbook that writes one constant template with the same inventory and limit. Both write into an empty
folder. The same at 1,000 hosts shows how the time grows.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from tests.benchmarks.timing import Row, medians
from tests.support.planning import declared
from tests.support.run import play

KINDS = {
    "plain": declared(),
    "large": declared(memory_mb=1024000),
    "gpu": declared(gres=[{"name": "gpu", "type": "h100", "count": 8}]),
}


def measure():
    (seconds, floor), (tenth, _) = _timed(10_000), _timed(1_000)
    work = "`site.yml --limit slurm_controller`, 10,000 declared hosts"
    return [Row(work, seconds, "one constant template", floor, 2, f"{tenth:.1f} s at 1,000 hosts")]


def _timed(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        groups = {
            kind: {"vars": variables, "hosts": {f"n{number:05}": None for number in range(start, count, len(KINDS))}}
            for start, (kind, variables) in enumerate(KINDS.items())
        }
        variables = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "slurm_cluster_name": "large",
            "slurm_config_dir": f"{folder}/out",
            "slurm_manage_packages": False,
            "slurm_manage_services": False,
        }
        children = {"slurm_controller": {"hosts": {"head": None}}, "slurm_compute": {"children": groups}}
        (folder / "inventory.yml").write_text(yaml.safe_dump({"all": {"vars": variables, "children": children}}))
        (folder / "constant.j2").write_text("ClusterName=large\n")
        task = {"ansible.builtin.template": {"src": "constant.j2", "dest": f"{folder}/out/slurm.conf"}}
        (folder / "floor.yml").write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))

        def run(playbook):
            shutil.rmtree(folder / "out", ignore_errors=True)
            (folder / "out").mkdir()
            play(playbook, folder / "inventory.yml", "--limit=slurm_controller")
            assert (folder / "out/slurm.conf").exists()

        return medians(lambda: run("site.yml"), lambda: run(folder / "floor.yml"))
