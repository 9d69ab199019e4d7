"""Makes the declared shares, priorities, limits and budgets take effect, or refuses and says what is missing."""

from collections.abc import Iterator, Mapping

from ...module_utils._errors import InputError
from ...module_utils._slurm.accounts.fields import Values
from ...module_utils._slurm.conf.enforcement import enforced_by
from ...module_utils._slurm.conf.slurm_conf import SlurmConf
from ...module_utils._wording import short_list
from .spec import ClusterSpec

_WEIGHT = 10000
# Among jobs with similar shares, the job that has waited longest comes first.
_AGE_WEIGHT = 1000
_MAX_LISTED = 5


def priority_weights(spec: ClusterSpec) -> dict[str, int]:
    """Slurm's weights are all 0 by default, so a share or a priority alone does nothing."""
    weights = dict.fromkeys(_needed_weights(spec), _WEIGHT)
    has_own = any(key.startswith("priorityweight") for key in spec.config)
    return {**weights, "PriorityWeightAge": _AGE_WEIGHT} if weights and not has_own else weights


def check_policy(spec: ClusterSpec, conf: SlurmConf) -> None:
    """A site that writes all settings itself, or includes a file with settings, is not second-guessed."""
    if not (spec.use_defaults and conf.has_slurmdbd) or "include" in spec.config:
        return
    if problems := list(_problems(spec, conf)):
        raise InputError(" ".join(["Nothing was changed.", *problems]))


def _needed_weights(spec: ClusterSpec) -> dict[str, str]:
    """Return what needs each weight."""
    declared, partitions = spec.accounting.declared, spec.partitions or ()
    found = {
        "PriorityWeightFairshare": [f"the {key}" for key, own in declared.associations.items() if own.get("fairshare")],
        "PriorityWeightAssoc": [f"the {key}" for key, own in declared.associations.items() if own.get("priority")],
        "PriorityWeightQOS": [f'the QOS "{name}"' for name, own in declared.qos.items() if own.get("priority")],
        "PriorityWeightPartition": [
            f'the partition "{partition.name}"' for partition in partitions if "priorityjobfactor" in partition.keys
        ],
    }
    return {weight: owners[0] for weight, owners in found.items() if owners}


def _problems(spec: ClusterSpec, conf: SlurmConf) -> Iterator[str]:
    declared, settings = spec.accounting.declared, conf.settings
    needed = [owner for weight, owner in _needed_weights(spec).items() if weight.lower() not in spec.config]
    if needed and not settings.get("prioritytype", "").endswith("multifactor"):
        yield (
            f"The share or priority of {needed[0]} does nothing with PriorityType={settings.get('prioritytype')}. "
            "Remove PriorityType from slurm_config, or remove the shares and priorities."
        )
    owners: Mapping[str, Values] = {
        **{f"the {key}": values for key, values in declared.associations.items()},
        **{f'the QOS "{name}"': values for name, values in declared.qos.items()},
    }
    limited = [owner for owner, values in owners.items() if any(map(_is_limit, values.items()))]
    if limited and spec.enforce_limits is None and "accountingstorageenforce" not in spec.config:
        yield (
            f"Slurm would not enforce the limits of {short_list(limited, _MAX_LISTED)}. Set slurm_enforce_limits to "
            "true, after which only users of an account can submit jobs. To enforce nothing, set it to false."
        )
    has_budgets = any(budget.get("state") != "absent" for budget in spec.accounting.budgets)
    endless = [
        name
        for name, partition in conf.partitions.items()
        if "defaulttime" not in partition.keys and not partition.keys.get("maxtime", "")[:1].isdigit()
    ]
    if has_budgets and endless and "safe" in enforced_by(settings.get("accountingstorageenforce")):
        yield (
            f"In the partition {short_list(endless, _MAX_LISTED)}, a job without --time has no time limit, so it would "
            "never fit a budget and never start. Give the partition a DefaultTime in slurm_partitions, such as "
            '"01:00:00". If your users always give --time, set DefaultTime to UNLIMITED.'
        )


def _is_limit(setting: tuple[str, str]) -> bool:
    key, value = setting
    return bool(value) and (key.startswith(("grp_", "max_", "min_tres")) or key == "qos")
