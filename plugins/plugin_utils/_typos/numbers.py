"""Finds values that Ansible or YAML has changed before the collection could read them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._errors import InputError

_AMOUNT_KEYS = ("budget", "amount", "budget_amount")
_VARIABLES = ("slurm_accounts", "slurm_budgets", "slurm_adjustments", "budget_amount")
# YAML drops the zeros of 1.500, which may mean fifteen hundred, and reads 0500 as an octal number.
_CHANGED_AMOUNT = re.compile(r"[-+]?(?:[1-9][0-9]{0,2}\.[0-9]{3}|0[0-9]+)")
_CHANGED_TEXT = re.compile(r"0[0-9_]+|[0-9]+(?:[._:][0-9]+)+")
_SUSPECT = re.compile(rf"(?:budget|amount): +{_CHANGED_AMOUNT.pattern}|cost_centre: +(?:{_CHANGED_TEXT.pattern})")


def check_typed_values(task_vars: Mapping[str, Any], reads_money: bool) -> None:
    if rest := task_vars.get("_raw_params"):
        raise InputError(
            f'Nothing was changed. "{str(rest)[:80]}" after -e belongs to no variable, because Ansible ends a value at '
            """a space. Leave out the space, or quote the value twice, as in -e 'budget_amount="5000 EUR"'."""
        )
    if reads_money:
        for path in _inventory_files(task_vars.get("ansible_inventory_sources", ())):
            for problem in _changed_values(path.read_text(encoding="utf-8", errors="replace")):
                raise InputError(f"Nothing was changed. {path}, {problem}")


def _inventory_files(sources: Sequence[str]) -> Iterator[Path]:
    for source in map(Path, sources):
        folder = source if source.is_dir() else source.parent
        candidates = [*(source.iterdir() if source.is_dir() else [source]), *folder.glob("group_vars/**/*")]
        candidates += folder.glob("host_vars/**/*")
        yield from (path for path in candidates if path.suffix in ("", ".yml", ".yaml") and path.is_file())


def _changed_values(text: str) -> Iterator[str]:
    # Most files have no such value, and the search is much faster than parsing them.
    if not _SUSPECT.search(text):
        return
    try:
        document = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:
        return
    for key, node in _unquoted_values(document, is_ours=False):
        where = f"line {node.start_mark.line + 1}: {key} is {node.value}"
        if key in _AMOUNT_KEYS and _CHANGED_AMOUNT.fullmatch(node.value):
            yield (
                f"{where}, which YAML reads as {yaml.safe_load(node.value)}. "
                "Write it with no thousands separator, no leading zero, and at most two decimals."
            )
        elif key == "cost_centre" and _CHANGED_TEXT.fullmatch(node.value):
            yield f"{where}, which YAML may read as a number. Put it in quotes."


def _unquoted_values(node: yaml.Node | None, is_ours: bool) -> Iterator[tuple[str, yaml.ScalarNode]]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _unquoted_values(item, is_ours)
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            is_inside = is_ours or key.value in _VARIABLES
            if isinstance(value, yaml.ScalarNode) and is_inside and not value.style:
                yield str(key.value).lower(), value
            yield from _unquoted_values(value, is_inside)
