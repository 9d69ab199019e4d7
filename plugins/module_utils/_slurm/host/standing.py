"""What we would object to in the files that a host has now."""

import os
from typing import Tuple

from ..._errors import InputError
from ..._hostlist import fold
from ..conf.checks import objections
from ..conf.gres_conf import read_gres_conf
from ..conf.lines import read_plain_conf
from ..conf.objection import Standing, merged
from ..conf.slurm_conf import read_slurm_conf
from .config_folder import ConfigFolder
from .options import HostOptions
from .survey import files_in_use


def standing_objections(host: HostOptions, only_own_node: bool) -> Standing:
    """Files that cannot be read have none."""
    texts = files_in_use(host, ConfigFolder(host.config_dir, host.name))

    def file(name: str) -> Tuple[str, str]:
        # As the import reads it, and as it can be returned.
        data = (texts[name] or "").encode("utf-8", "surrogateescape")
        return os.path.join(host.config_dir, name), data.decode("utf-8-sig", "replace")

    try:
        conf, gres = read_slurm_conf(*file("slurm.conf")), read_gres_conf(*file("gres.conf"))
        cgroup = read_plain_conf(*file("cgroup.conf"))
    except InputError:
        return {}
    if only_own_node:
        conf = conf._replace(nodes={name: keys for name, keys in conf.nodes.items() if name == host.name})
    # The import may have to write a line that is for all nodes as one that names them.
    spelt_out = gres._replace(named={name: list(gres.for_node(name)) for name in conf.nodes}, common=[])
    found = merged(item for files in (gres, spelt_out) for item in objections(conf, files, cgroup, None))
    return {item.text: fold(item.nodes) for item in found if item.nodes or not only_own_node}
