"""Configures slurmdbd from its host's variables."""

from ...module_utils._slurm.change.allow import parse_allow
from ...module_utils._slurm.change.slurmdbd import SlurmdbdOptions
from ...module_utils._slurm.site_steps import daemons
from .._engine.host import Host
from .._planning.host_options import read_paths
from .._planning.slurmdbd import conf_in_cluster
from .._planning.values import flag


def configure(host: Host, is_preview: bool = False) -> bool:
    """Return whether slurmdbd differs from the variables."""
    variables, inventory = host.variables, host.inventory
    config, paths = variables.get("slurmdbd_config") or {}, read_paths(variables)
    own = {name: variables.get(name) for name in ("slurm_config", "slurm_use_defaults")}
    conf = conf_in_cluster(config, variables.get("slurmdbd_password"), inventory.hostvars, inventory.groups, own)
    options = SlurmdbdOptions(
        config_dir=paths.config_dir,
        lines=conf["lines"],
        password=conf["password"],
        adopt=flag(variables, "slurm_adopt", False) and bool(config),
        manage_services=flag(variables, "slurm_manage_services", True),
        allowed=parse_allow(variables.get("slurm_allow")),
    )
    return host.run(daemons.configure_slurmdbd, paths, options, is_preview)


def configure_alone(host: Host) -> None:
    configure(host)
