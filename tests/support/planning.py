"""Planning a cluster's files without Ansible."""

from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import plan


def hardware(memory_mb=64000, **more):
    return {"sockets": 2, "cores_per_socket": 8, "threads_per_core": 1, "memory_mb": memory_mb, **more}


def declared(**more):
    return {"slurm_hardware": hardware(**more)}


def discovered(**more):
    return {"__hardware_found": {"ansible_facts": {"node_hardware": hardware(**more)}}}


def planned(compute, groups=None, known="", **variables):
    """`compute` maps each host of slurm_compute to its variables. The controller is `head`."""
    hostvars = {"head": {}, **compute}
    return plan(
        {"slurm_cluster_name": "lab", **variables},
        hostvars=hostvars,
        groups={"all": list(hostvars), "slurm_controller": ["head"], "slurm_compute": list(compute), **(groups or {})},
        limit=list(hostvars),
        controller={"known_hardware": known, "release": ""},
    )


def lines(result, start, file="slurm.conf"):
    return [line for line in result["files"][file].splitlines() if line.startswith(start)]
