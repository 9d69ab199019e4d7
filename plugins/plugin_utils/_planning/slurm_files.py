"""What Slurm does with the files that it knows by name."""

from ...module_utils._slurm.change.compare import RELAUNCHES
from ...module_utils._slurm.host.managed_file import NOTHING, PARSED_FILES, RECONFIGURE, RESTART_ALL, RESTART_CONTROLLER
from ...module_utils._slurm.settings import Release
from .releases import OLDEST

# Those that a daemon reads once, with what it took before a reconfigure replaced its process. oci.conf is read for
# each step, and slurmctld loads a Lua script again when it has changed.
_READ_ONCE = {
    **dict.fromkeys(("topology.conf", "topology.yaml", "plugstack.conf"), RECONFIGURE),
    **dict.fromkeys(("burst_buffer.conf", "ext_sensors.conf", "resources.yaml", "namespace.yaml"), RECONFIGURE),
    **dict.fromkeys(("acct_gather.conf", "helpers.conf", "job_container.conf", "mpi.conf"), RESTART_ALL),
    **dict.fromkeys(("knl_cray.conf", "knl_generic.conf"), RESTART_CONTROLLER),
}
# From which release slurmctld sends each to a configless slurmd.
_SENT_FROM = {
    **dict.fromkeys((*PARSED_FILES, "acct_gather.conf", "cli_filter.lua", "helpers.conf"), OLDEST),
    **dict.fromkeys(("job_container.conf", "mpi.conf", "oci.conf", "plugstack.conf", "topology.conf"), OLDEST),
    **dict.fromkeys(("ext_sensors.conf", "knl_cray.conf"), OLDEST),
    "scrun.lua": Release(23, 11),
    "topology.yaml": Release(25, 5),
    "namespace.yaml": Release(25, 11),
}
_NOT_SENT_FROM = dict.fromkeys(("ext_sensors.conf", "knl_cray.conf"), Release(24, 5))
# And a program, where this setting names it without a folder.
PROGRAMS_SENT_FROM = {
    **dict.fromkeys(("prolog", "epilog"), Release(23, 11)),
    **dict.fromkeys(("taskprolog", "taskepilog"), Release(25, 11)),
}


def least_action(name: str, release: Release | None) -> str:
    """For a change of the file."""
    if name not in _READ_ONCE:
        return NOTHING
    return RECONFIGURE if (release or OLDEST) >= RELAUNCHES else _READ_ONCE[name]


def is_sent(name: str, release: Release | None) -> bool:
    release = release or OLDEST
    is_gone = name in _NOT_SENT_FROM and release >= _NOT_SENT_FROM[name]
    return name in _SENT_FROM and release >= _SENT_FROM[name] and not is_gone
