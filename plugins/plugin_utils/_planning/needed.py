"""The settings of slurm.conf that a variable other than slurm_config needs."""

from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.keys import spelt
from .values import Settings, value_of


class Needed(NamedTuple):
    variable: str
    key: str
    value: str
    is_one_of_many: bool = False  # whether it is a word to add to the site's list


def with_needed(settings: Settings, site: Settings, needed: Iterable[Needed]) -> Settings:
    """`site` is slurm_config, which may say the same and nothing else."""
    merged = dict(settings)
    for variable, written, value, is_one_of_many in needed:
        key = written.lower()
        words = [word for word in value_of(merged, key).split(",") if word]
        if is_one_of_many:
            has_it = value.lower() in (word.lower().rpartition("/")[2] for word in words)
            merged[key] = (",".join(words if has_it else [*words, value]),)
        elif value_of(site, key).lower() in ("", value.lower()):
            merged[key] = (value,)
        else:
            raise InputError(
                f"{variable} sets {spelt(key)} to {value}, and slurm_config to {value_of(site, key)}. Keep one."
            )
    return merged
