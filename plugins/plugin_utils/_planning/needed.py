"""The slurm.conf settings that are required by variables other than slurm_config."""

from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.keys import spelt
from .values import Settings, value_of


class RequiredSetting(NamedTuple):
    variable: str
    key: str
    value: str
    is_list_item: bool = False  # whether the value is added to the site's comma-separated list


def with_needed(settings: Settings, site: Settings, needed: Iterable[RequiredSetting]) -> Settings:
    """Add the required settings. `site` is slurm_config, which may repeat such a value but not contradict it."""
    merged = dict(settings)
    for variable, written, value, is_list_item in needed:
        key = written.lower()
        words = [word for word in value_of(merged, key).split(",") if word]
        if is_list_item:
            is_present = value.lower() in (word.lower().rpartition("/")[2] for word in words)
            merged[key] = (",".join(words if is_present else [*words, value]),)
        elif value_of(site, key).lower() in ("", value.lower()):
            merged[key] = (value,)
        else:
            raise InputError(
                f"{variable} sets {spelt(key)} to {value}, and slurm_config to {value_of(site, key)}. Keep one."
            )
    return merged
