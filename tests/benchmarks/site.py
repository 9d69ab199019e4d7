"""site.yml, files only and limited to the controller, with 10,000 declared hosts of three interleaved kinds.

The floor is a playbook that writes one constant template with the same inventory and limit. Both write into an empty
folder. The same at 1,000 hosts shows how the time grows.

Then site.yml, files only, on 200 reachable hosts whose hardware is discovered: into empty folders, with one setting
changed, and with nothing to change. The hosts are local connections into one sandbox, which has a real Slurm installed
and no daemon running. The floor is one `ansible -m ping` of them.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.benchmarks.timing import Row, medians
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.roots import RELEASES
from tests.support.planning import declared
from tests.support.run import BIN, ansible_env, play, write_inventory

FILES_ONLY = {
    "ansible_connection": "local",
    "ansible_python_interpreter": sys.executable,
    "slurm_cluster_name": "large",
    "slurm_manage_packages": False,
    "slurm_manage_services": False,
}
KINDS = {
    "plain": declared(),
    "large": declared(memory_mb=1024000),
    "gpu": declared(gres=[{"name": "gpu", "type": "h100", "count": 8}]),
}


def measure():
    (seconds, floor), (tenth, _) = _timed(10_000), _timed(1_000)
    work = "`site.yml --limit slurm_controller`, 10,000 declared hosts"
    *runs, ping = _reachable(200)
    works = {
        "a first `site.yml`, 200 hosts with slurmd": 2.5,
        "one setting changed on them": 3,
        "an unchanged run": 1.25,
    }
    return [
        Row(work, seconds, "one constant template", floor, 2, f"{tenth:.1f} s at 1,000 hosts"),
        *(
            Row(name, own, "`ansible -m ping`", ping, target)
            for (name, target), own in zip(works.items(), runs, strict=True)
        ),
    ]


def _reachable(count):
    with SlurmCluster(max(RELEASES)) as sandbox:
        out = sandbox.work / "out"
        groups = {
            "slurm_controller": {"head": {}},
            "slurm_compute": {f"n{number:03}": {} for number in range(1, count)},
        }
        variables = {**FILES_ONLY, **sandbox.host_vars(), "slurm_config_dir": f"{out}/{{{{ inventory_hostname }}}}"}
        inventory = write_inventory(sandbox.base, groups, **variables)
        changed = {"slurm_config": {"KillWait": 61}}

        def first():
            shutil.rmtree(out, ignore_errors=True)
            assert play("site.yml", inventory).changed == count

        def one_setting():
            assert play("site.yml", inventory, variables=changed).changed == count

        def unchanged():
            assert play("site.yml", inventory, variables=changed).changed == 0

        def ping():
            argv = [BIN / "ansible", "-i", inventory, "-m", "ping", "all"]
            subprocess.run(argv, env=ansible_env(), stdin=subprocess.DEVNULL, capture_output=True, check=True)

        return medians(first, one_setting, unchanged, ping)


def _timed(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        groups = {
            kind: {"vars": variables, "hosts": {f"n{number:05}": None for number in range(start, count, len(KINDS))}}
            for start, (kind, variables) in enumerate(KINDS.items())
        }
        variables = {**FILES_ONLY, "slurm_config_dir": f"{folder}/out"}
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
