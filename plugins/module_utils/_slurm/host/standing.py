"""Finds the objections to the files that a host already has."""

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
    """Files that cannot be parsed give no objections."""
    texts = files_in_use(host, ConfigFolder(host.config_dir, host.name))

    def file(name: str) -> Tuple[str, str]:
        # Decode as the import does, which also makes the text safe to return as JSON.
        data = (texts[name] or "").encode("utf-8", "surrogateescape")
        return os.path.join(host.config_dir, name), data.decode("utf-8-sig", "replace")

    try:
        conf, gres = read_slurm_conf(*file("slurm.conf")), read_gres_conf(*file("gres.conf"))
        cgroup = read_plain_conf(*file("cgroup.conf"))
    except InputError:
        return {}
    if only_own_node:
        conf = conf._replace(nodes={name: keys for name, keys in conf.nodes.items() if name == host.name})
    # The import may have to rewrite a line for all nodes as a line that lists the nodes.
    per_node = gres._replace(named={name: list(gres.for_node(name)) for name in conf.nodes}, common=[])
    found = merged(item for files in (gres, per_node) for item in objections(conf, files, cgroup, None))
    return {item.text: fold(item.nodes) for item in found if item.nodes or not only_own_node}
