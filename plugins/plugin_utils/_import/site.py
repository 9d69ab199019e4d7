"""The facts that the import has collected about the cluster and its hosts, without the file contents."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cache

from ...module_utils._errors import InputError
from ...module_utils._slurm.host.site_files import SiteFile
from ...module_utils._slurm.settings import parse_release
from .._hostvars import plain
from .._planning.hosts import GROUPS
from .members import Members
from .schema import ConfigInfo, OwnFiles

HostVars = Mapping[str, Mapping[str, object]]
Groups = Mapping[str, Sequence[str]]


class Site:
    def __init__(self, info: ConfigInfo, primary: str, hostvars: HostVars, groups: Groups) -> None:
        self.info, self.primary = info, primary
        self.groups = {str(name): [str(host) for host in hosts] for name, hosts in groups.items()}
        self.members = Members({**self.groups, "slurm_controller": self.groups.get("slurm_controller") or [primary]})
        self.config_dir = os.path.dirname(info["files"][0])
        self.included = {path.removeprefix(f"{self.config_dir}/") for path in info["files"]}
        self.release = parse_release(info["release"]) if info["release"] else None
        self._settings = {key.lower(): value for key, value in info["variables"]["slurm_config"].items()}

        # Reading a host's variables is slow, so it happens once.
        self.node_names: dict[str, str] = {}  # slurm_node_name, where it is set
        self.own: dict[str, OwnFiles] = {}
        wanted = GROUPS if "slurm_compute" in groups else ("all",)
        for host in dict.fromkeys([primary, *(host for group in wanted for host in self.groups.get(group, ()))]):
            variables = hostvars[host]
            if variables.get("slurm_node_name"):
                self.node_names[host] = str(variables["slurm_node_name"])
            result = variables.get("__import_own_files")
            given = result if isinstance(result, Mapping) else {}
            self.own[host] = plain({name: given[name] for name in OwnFiles.__annotations__ if name in given})

        parse = cache(lambda text: {name: SiteFile(*found) for name, found in json.loads(text).items()})
        # Only the hosts that were read, with the primary first.
        self.files: dict[str, Mapping[str, SiteFile]] = {
            host: parse(own["others"]) for host, own in self.own.items() if "others" in own
        }
        self.unconfigured = {host for host in self.files if not self.own[host]["configured"]}
        nodes = self.members.groups["slurm_compute"] & self.files.keys()
        self.knows_nodes = bool(nodes)
        self.sends_files = "enable_configless" in ",".join(self.values("slurmctldparameters")).lower()
        only_nodes = nodes.difference(*(self.members.groups[group] for group in GROUPS if group != "slurm_compute"))
        self.is_configless = self.sends_files and bool(only_nodes) and only_nodes <= self.unconfigured

    def slurm_name(self, host: str) -> str:
        return self.node_names.get(host) or host.split(".")[0]

    def values(self, key: str) -> list[str]:
        """Return the values of a slurm.conf setting. `key` must be in lower case."""
        value = self._settings.get(key, [])
        return [value] if isinstance(value, str) else value


class NoSources:
    """A stand-in for SourceFiles, for planning with variables that refer to no source file."""

    def read(self, source: str) -> str:
        raise InputError(f"{source} is not imported.")

    def rendered(self, name: str) -> Mapping[str, str]:
        return {}
