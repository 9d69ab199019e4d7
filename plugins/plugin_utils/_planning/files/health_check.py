"""The health check: a script that finds a Python, the program, and what it is to check on which nodes."""

import difflib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from ....module_utils import _health_check
from ....module_utils._errors import InputError
from ....module_utils._hostlist import expand, fold
from ....module_utils._slurm.conf.gres_conf import detector_of, read_gres_conf
from ....module_utils._slurm.health_drains import OWNER, PROGRAM
from ....module_utils._slurm.host.files import HEADER
from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..health_check import VARIABLE, HealthCheck, SiteChecks
from ..hosts import Hosts
from ..layout import lay_out
from ..needed import Needed
from ..spec import ClusterSpec
from ..values import pairs, value_of

_DEFAULT_INTERVAL = 300
# Nodes may get the controller's folder by a mount.
_HOSTS = ("compute", "primary", "backup")
_DETECTED_DEVICES = {
    **dict.fromkeys(("nvml", "nvidia"), "/dev/nvidia[0-9]*"),
    **dict.fromkeys(("rsmi", "oneapi"), "/dev/dri/renderD*"),
}

Part = Mapping[str, object]


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    if not spec.health_check:
        return
    path, other = os.path.join(spec.config_dir, PROGRAM), value_of(spec.config, "healthcheckprogram")
    if other not in ("", path):
        raise InputError(
            f"{VARIABLE} is set, and slurm_config has the HealthCheckProgram {other}. Slurm runs only one. "
            f"Remove {VARIABLE} to keep that program, or HealthCheckProgram to have ours."
        )
    interval = str(spec.health_check.interval or value_of(spec.config, "healthcheckinterval") or _DEFAULT_INTERVAL)
    if not interval.strip("0"):
        raise InputError(f"{VARIABLE} is set, and HealthCheckInterval 0 in slurm_config turns it off. Keep one.")
    yield Needed(VARIABLE, "HealthCheckProgram", path)
    yield Needed(f"{VARIABLE}.interval", "HealthCheckInterval", interval)
    if "healthchecknodestate" not in spec.config:
        # Each run asks the controller, so they must not all come at once.
        yield Needed(VARIABLE, "HealthCheckNodeState", "ANY,CYCLE")


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    check = cluster.spec.health_check
    cluster.warnings.extend(_warnings(cluster) if check else _farewell(cluster.hosts))
    if check:
        program = f"{HEADER}\n{Path(_health_check.__file__).read_text(encoding='utf-8')}"
        yield ManagedFile(f"{PROGRAM}.json", _settings_text(check, cluster), 0o644, _HOSTS, NOTHING)
        yield ManagedFile(f"{PROGRAM}.py", program, 0o644, _HOSTS, NOTHING)
        yield ManagedFile(PROGRAM, lay_out("health_check.sh.j2"), 0o755, _HOSTS, NOTHING, run_by=["compute"])


def _settings_text(check: HealthCheck, cluster: Cluster) -> str:
    parts = [_given(check.everywhere)]
    parts += [{"nodes": _nodes_of(name, cluster), **_given(own)} for name, own in check.groups.items()]
    document = {
        "timeout": check.timeout,
        "memory_percent": _memory_percent(cluster.conf.settings),
        "checks": [*parts, *_gpu_parts(cluster)],
    }
    return json.dumps(document, indent=2) + "\n"


def _given(checks: SiteChecks) -> Part:
    return {key: value for key, value in checks._asdict().items() if value}


def _nodes_of(name: str, cluster: Cluster) -> str:
    hosts = cluster.hosts
    if name not in hosts.groups and name not in hosts.by_name:
        near = "".join(f" Is it {word}?" for word in difflib.get_close_matches(name, hosts.groups, 1))
        raise InputError(f"{VARIABLE}.groups has {name}, which is no group or host of the inventory.{near}")
    members = set(hosts.groups.get(name, [name]))
    nodes = fold(host.name for host in hosts.of("slurm_compute") if host.inventory_name in members)
    if not nodes:
        cluster.warnings.append(f"{VARIABLE}.groups has {name}, which has no host of slurm_compute.")
    return nodes


def _memory_percent(conf: Mapping[str, str]) -> float:
    """What slurmctld asks of a node that registers."""
    if "config_overrides" in conf.get("slurmdparameters", "").lower():
        return 0
    found = re.search(r"node_reg_mem_percent=([0-9]+\.?[0-9]*)", conf.get("slurmctldparameters", ""), re.IGNORECASE)
    return float(found.group(1)) if found and 0 < float(found.group(1)) <= 100 else 100


def _gpu_parts(cluster: Cluster) -> Iterator[Part]:
    """The program passes over these on a node to which Slurm gives no GPU."""
    conf = read_gres_conf("The new gres.conf", "\n".join(map(pairs, cluster.gres_lines)))
    nodes = defaultdict(list)
    for name in {*cluster.nodes, *(host.name for host in cluster.hosts.of("slurm_compute"))}:
        lines = [keys for keys in conf.for_node(name) if keys.get("name", "").lower() == "gpu"]
        files = ",".join(keys[key] for keys in lines for key in ("file", "multiplefiles") if key in keys)
        nodes[files, _DETECTED_DEVICES.get(detector_of(conf, name), "")].append(name)
    for (files, pattern), names in sorted(nodes.items()):
        if files:
            yield {"nodes": fold(names), "gpu_files": list(dict.fromkeys(expand(files)))}
        elif pattern:
            yield {"nodes": fold(names), "gpu_pattern": pattern}


def _warnings(cluster: Cluster) -> Iterator[str]:
    if without := cluster.nodes.keys() - {host.name for host in cluster.hosts.of("slurm_compute")}:
        yield (
            f"{fold(without)[:200]} is not in slurm_compute, and gets no health check from here. "
            f"Give it the controller's {os.path.join(cluster.spec.config_dir, PROGRAM)}*."
        )
    states = cluster.conf.settings.get("healthchecknodestate", "")
    words = set(states.upper().split(",")) - {"CYCLE", ""}
    if words and words.isdisjoint(("ANY", "IDLE")):
        yield (
            f"With HealthCheckNodeState={states}, Slurm does not check a drained node again, so {VARIABLE} "
            "resumes it only when slurmd starts. Add IDLE."
        )


def _farewell(hosts: Hosts) -> Iterator[str]:
    """In the run that removes the program."""
    if any(host.survey and PROGRAM in host.survey.found.files for host in hosts.by_name.values()):
        yield (
            f"{VARIABLE} is off now, so nothing resumes the nodes that it has drained. report.yml names them, and "
            f"their reasons end in [{OWNER}]. Resume them with drain.yml, drain_state=resumed and drain_force=true."
        )
