"""When Slurm reads its other configuration files, and which files it sends to configless nodes."""

from ...module_utils._slurm.change.compare import RELAUNCHES
from ...module_utils._slurm.host.managed_file import NOTHING, PARSED_FILES, RECONFIGURE, RESTART_ALL, RESTART_CONTROLLER
from ...module_utils._slurm.settings import Release
from .releases import OLDEST

# Files that a daemon reads only once, with the action needed in releases where a reconfigure keeps the process.
# oci.conf is read for each job step, and slurmctld reloads a changed Lua script.
_READ_ONCE = {
    **dict.fromkeys(("topology.conf", "topology.yaml", "plugstack.conf"), RECONFIGURE),
    **dict.fromkeys(("burst_buffer.conf", "ext_sensors.conf", "resources.yaml", "namespace.yaml"), RECONFIGURE),
    **dict.fromkeys(("acct_gather.conf", "helpers.conf", "job_container.conf", "mpi.conf"), RESTART_ALL),
    **dict.fromkeys(("knl_cray.conf", "knl_generic.conf"), RESTART_CONTROLLER),
}
# The first release in which slurmctld sends each file to a configless slurmd.
_SENT_FROM = {
    **dict.fromkeys((*PARSED_FILES, "acct_gather.conf", "cli_filter.lua", "helpers.conf"), OLDEST),
    **dict.fromkeys(("job_container.conf", "mpi.conf", "oci.conf", "plugstack.conf", "topology.conf"), OLDEST),
    **dict.fromkeys(("ext_sensors.conf", "knl_cray.conf"), OLDEST),
    "scrun.lua": Release(23, 11),
    "topology.yaml": Release(25, 5),
    "namespace.yaml": Release(25, 11),
}
_NOT_SENT_FROM = dict.fromkeys(("ext_sensors.conf", "knl_cray.conf"), Release(24, 5))
# The same for programs, which are sent only if the setting names the program without a folder.
PROGRAMS_SENT_FROM = {
    **dict.fromkeys(("prolog", "epilog"), Release(23, 11)),
    **dict.fromkeys(("taskprolog", "taskepilog"), Release(25, 11)),
}


def required_action(name: str, release: Release | None) -> str:
    """Return the smallest action that makes Slurm use a changed file."""
    if name not in _READ_ONCE:
        return NOTHING
    return RECONFIGURE if (release or OLDEST) >= RELAUNCHES else _READ_ONCE[name]


def is_sent(name: str, release: Release | None) -> bool:
    release = release or OLDEST
    is_dropped = name in _NOT_SENT_FROM and release >= _NOT_SENT_FROM[name]
    return name in _SENT_FROM and release >= _SENT_FROM[name] and not is_dropped
