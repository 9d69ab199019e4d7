"""The inventory's groups without the retired hosts."""

from collections.abc import Collection

from ...module_utils._slurm.daemons.daemon import ROLE_GROUPS
from .._cluster_layout import RETIRED, ClusterLayout, Groups


def without_retired(groups: Groups, staying: Collection[str]) -> Groups:
    """The hosts in `staying` remain nodes in their partitions, but lose every other role."""
    retired = ClusterLayout(groups).retired
    if not retired:
        return groups
    ClusterLayout(groups).check_retired()
    gone, other_roles = retired.difference(staying), {RETIRED, *ROLE_GROUPS.values()} - {"slurm_compute"}
    members = {
        group: [name for name in names if name not in (retired if group in other_roles else gone)]
        for group, names in groups.items()
    }
    return {**members, "slurm_compute": list(dict.fromkeys([*members.get("slurm_compute", ()), *staying]))}
