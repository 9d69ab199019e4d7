"""The inventory's groups as the cluster is to have them, which is without the retired hosts."""

from collections.abc import Collection, Mapping, Sequence

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.daemons.daemon import ROLE_GROUPS

RETIRED = "slurm_retired"
Groups = Mapping[str, Sequence[str]]


def active_members(groups: Groups, group: str) -> list[str]:
    retired = set(groups.get(RETIRED, ()))
    return [str(name) for name in groups.get(group, ()) if name not in retired]


def without_retired(groups: Groups, staying: Collection[str]) -> Groups:
    """Those that are `staying` are still nodes, with their partitions, and have no other role."""
    retired = set(groups.get(RETIRED, ()))
    if not retired:
        return groups
    _refuse_last_of_a_kind(groups, retired)
    gone, other_roles = retired.difference(staying), {RETIRED, *ROLE_GROUPS.values()} - {"slurm_compute"}
    members = {
        group: [name for name in names if name not in (retired if group in other_roles else gone)]
        for group, names in groups.items()
    }
    return {**members, "slurm_compute": list(dict.fromkeys([*members.get("slurm_compute", ()), *staying]))}


def _refuse_last_of_a_kind(groups: Groups, retired: set[str]) -> None:
    if primary := retired.intersection(groups.get("slurm_controller", ())[:1]):
        raise RefusedError(
            f"Nothing was changed. {primary.pop()} is in {RETIRED}, and is the primary controller. Put another "
            "controller first in slurm_controller and run site.yml; retire this one after that."
        )
    if (databases := groups.get("slurm_database")) and retired.issuperset(databases):
        raise RefusedError(
            f"Nothing was changed. {fold(databases)} is in {RETIRED}, and slurm_database has no other host. "
            "Move the accounting database to another first."
        )
