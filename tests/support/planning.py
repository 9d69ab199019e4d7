"""Planning a cluster's files without Ansible."""

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import texts_of
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import (
    Controller,
    Installation,
    Survey,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.hosts import Surveyed, read_hosts
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import make_plan
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.spec import read_spec

FILES_ONLY = HostOptions("head", ["primary"], "/etc/slurm", None, 120, False, False, False, False)
MANAGED = FILES_ONLY._replace(manage_packages=True, manage_services=True)
READY = Installation("Debian", "", 64030, 0, "key", True, "24.11", [], [], [], False, [], [])


def hardware(memory_mb=64000, **more):
    return {"sockets": 2, "cores_per_socket": 8, "threads_per_core": 1, "memory_mb": memory_mb, **more}


def declared(**more):
    return {"slurm_hardware": hardware(**more)}


def discovered(**more):
    return {"__hardware_found": {"hardware": hardware(**more)}}


class Sources:
    """The control node's files, by name, and what each template gives for each host."""

    def __init__(self, files=None, templates=None):
        self.files, self.templates = files or {}, templates or {}

    def read(self, source):
        if source not in self.files:
            raise InputError(f"{source} does not exist.")
        return self.files[source]

    def rendered(self, name):
        return self.templates.get(name, {})


def planned(compute, groups=None, known="", sources=None, **variables):
    """`compute` maps each host of slurm_compute to its variables. The controller is `head`."""
    hostvars = {"head": {}, **compute}
    groups = {"all": list(hostvars), "slurm_controller": ["head"], "slurm_compute": list(compute), **(groups or {})}
    spec = read_spec({"slurm_cluster_name": "lab", **variables}, sources or Sources())
    return make_plan(spec, read_hosts(hostvars, groups), Controller(known, "", "", False), list(hostvars))


def surveyed(options=MANAGED, installation=READY, **found):
    """A host's survey. Unless `found` says otherwise, it has no files yet."""
    survey = Survey({}, True, True, installation if options.is_managed else None)
    return Surveyed(options, survey._replace(**found))


def texts(plan):
    return texts_of(plan.files)


def lines(plan, start, file="slurm.conf"):
    return [line for line in texts(plan)[file].splitlines() if line.startswith(start)]
