"""import.yml and then the plan of site.yml, without Ansible."""

from typing import NamedTuple

import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.folder import describe, read_folder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.standing import standing_objections
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import.inventory_files import inventory_files
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import.site import Site
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.hosts import read_hosts
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import make_plan
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.spec import read_spec
from tests.support.planning import FILES_ONLY, Sources


class Imported(NamedTuple):
    variables: dict
    hosts: dict  # hosts.yml
    warnings: list
    controller: Controller

    def plan(self, compute=None, surveys=None, **changed):
        """`compute` maps each host of slurm_compute to its variables."""
        compute = compute or {name: {} for name in surveys or ()}
        hostvars = {"head": {}, **compute}
        hosts = read_hosts(hostvars, {"slurm_controller": ["head"], "slurm_compute": list(compute)}, surveys or {})
        return make_plan(read_spec({**self.variables, **changed}, Sources()), hosts, self.controller, list(hostvars))


def imported(etc, release="24.11", head="head"):
    warnings = []
    info = describe(read_folder(f"{etc}/slurm.conf"), ["variables"], parse_release(release), warnings.append)
    texts, notes = inventory_files(Site(info, head, {head: {}}, {"all": [head]}), {})
    hosts, variables = map(yaml.safe_load, texts.values())
    standing = standing_objections(FILES_ONLY._replace(config_dir=str(etc)), only_own_node=False)
    return Imported(variables, hosts, [*warnings, *notes], Controller("", release, "", False, standing))


def lay_out(folder, files):
    """Each is its text or bytes, or that and its mode."""
    folder.mkdir(exist_ok=True)
    for name, given in files.items():
        data, mode = given if isinstance(given, tuple) else (given, 0o644)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        (folder / name).chmod(mode)
