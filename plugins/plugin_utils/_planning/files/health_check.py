"""Renders the health check: a wrapper script that finds Python, the program, and the list of checks for each node."""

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
from ....module_utils._slurm.health_drains import OWNER, PROGRAM, PYTHONS
from ....module_utils._slurm.host.files import HEADER
from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile
from ....module_utils._slurm.settings import Release
from ....module_utils._wording import did_you_mean
from ..cluster import PlannedCluster
from ..health_check import VARIABLE, HealthCheck, SiteChecks
from ..hosts import Hosts
from ..layout import lay_out
from ..needed import RequiredSetting
from ..spec import ClusterSpec
from ..values import pairs, value_of

_DEFAULT_INTERVAL = 300
# The controllers get the files too, because nodes may mount a controller's configuration folder.
_HOSTS = ("compute", "primary", "backup")
_DETECTED_DEVICES = {
    **dict.fromkeys(("nvml", "nvidia"), "/dev/nvidia[0-9]*"),
    **dict.fromkeys(("rsmi", "oneapi"), "/dev/dri/renderD*"),
}

CheckSet = Mapping[str, object]


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    if not spec.health_check:
        return
    path, other = os.path.join(spec.config_dir, PROGRAM), value_of(spec.config, "healthcheckprogram")
    if other not in ("", path):
        raise InputError(
            f"{VARIABLE} is set, and slurm_config has the HealthCheckProgram {other}. Slurm runs only one program. "
            f"Remove {VARIABLE} to keep your program, or remove HealthCheckProgram to use the built-in check."
        )
    interval = str(spec.health_check.interval or value_of(spec.config, "healthcheckinterval") or _DEFAULT_INTERVAL)
    if not interval.strip("0"):
        raise InputError(f"{VARIABLE} is set, and HealthCheckInterval 0 in slurm_config turns the check off. Keep one.")
    yield RequiredSetting(VARIABLE, "HealthCheckProgram", path)
    yield RequiredSetting(f"{VARIABLE}.interval", "HealthCheckInterval", interval)
    if "healthchecknodestate" not in spec.config:
        # Each check queries the controller, so the nodes must not all run their checks at once.
        yield RequiredSetting(VARIABLE, "HealthCheckNodeState", "ANY,CYCLE")


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    check = cluster.spec.health_check
    cluster.warnings.extend(_warnings(cluster) if check else _removal_warnings(cluster.hosts))
    if check:
        program = f"{HEADER}\n{Path(_health_check.__file__).read_text(encoding='utf-8')}"
        yield ManagedFile(f"{PROGRAM}.json", _settings_text(check, cluster), 0o644, _HOSTS, NOTHING)
        yield ManagedFile(f"{PROGRAM}.py", program, 0o644, _HOSTS, NOTHING)
        yield ManagedFile(
            PROGRAM, lay_out("health_check.sh.j2", pythons=PYTHONS), 0o755, _HOSTS, NOTHING, run_by=["compute"]
        )


def _settings_text(check: HealthCheck, cluster: PlannedCluster) -> str:
    check_sets = [_non_empty(check.everywhere)]
    check_sets += [{"nodes": _nodes_of(name, cluster), **_non_empty(checks)} for name, checks in check.groups.items()]
    document = {
        "timeout": check.timeout,
        "memory_percent": _memory_percent(cluster.conf.settings),
        "checks": [*check_sets, *_gpu_checks(cluster)],
    }
    return json.dumps(document, indent=2) + "\n"


def _non_empty(checks: SiteChecks) -> CheckSet:
    return {key: value for key, value in checks._asdict().items() if value}


def _nodes_of(name: str, cluster: PlannedCluster) -> str:
    hosts = cluster.hosts
    if name not in hosts.groups and name not in hosts.by_name:
        hint = did_you_mean(name, hosts.groups)
        raise InputError(f"{VARIABLE}.groups has {name}, which is not a group or host of the inventory.{hint}")
    members = set(hosts.groups.get(name, [name]))
    nodes = fold(host.name for host in hosts.of("slurm_compute") if host.inventory_name in members)
    if not nodes:
        cluster.warnings.append(f"{VARIABLE}.groups has {name}, which has no host of slurm_compute.")
    return nodes


def _memory_percent(conf: Mapping[str, str]) -> float:
    """Return the percentage of RealMemory that slurmctld requires when a node registers."""
    if "config_overrides" in conf.get("slurmdparameters", "").lower():
        return 0
    found = re.search(r"node_reg_mem_percent=([0-9]+\.?[0-9]*)", conf.get("slurmctldparameters", ""), re.IGNORECASE)
    return float(found.group(1)) if found and 0 < float(found.group(1)) <= 100 else 100


def _gpu_checks(cluster: PlannedCluster) -> Iterator[CheckSet]:
    """The program skips these checks on a node that has no GPU in Slurm."""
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


def _warnings(cluster: PlannedCluster) -> Iterator[str]:
    if unmanaged := cluster.nodes.keys() - {host.name for host in cluster.hosts.of("slurm_compute")}:
        yield (
            f"{fold(unmanaged)[:200]} is not in slurm_compute, and gets no health check from site.yml. Copy the "
            f"controller's {os.path.join(cluster.spec.config_dir, PROGRAM)}* to each such node."
        )
    states = cluster.conf.settings.get("healthchecknodestate", "")
    words = set(states.upper().split(",")) - {"CYCLE", ""}
    if words and words.isdisjoint(("ANY", "IDLE")):
        yield (
            f"With HealthCheckNodeState={states}, Slurm does not check a drained node again, so {VARIABLE} "
            "resumes the node only when slurmd starts. Add IDLE."
        )


def _removal_warnings(hosts: Hosts) -> Iterator[str]:
    """Warn in the run that removes the health check program."""
    if any(host.survey and PROGRAM in host.survey.found.files for host in hosts.by_name.values()):
        yield (
            f"{VARIABLE} is off now, so nothing resumes the nodes that it has drained. report.yml names them, and "
            f"their reasons end in [{OWNER}]. Resume them with drain.yml, drain_state=resumed and drain_force=true."
        )
