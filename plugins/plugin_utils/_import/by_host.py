"""Builds a Jinja template that reproduces each host's version of a file."""

import json
import re
from collections.abc import Collection, Sequence


def build_template(versions: Sequence[tuple[Sequence[str], str]], groups: Collection[str]) -> str:
    """Each version is a list of groups and hosts, and a text that ends in a newline. The first is the default."""
    (_, default), *others = versions
    branches = [
        f"{{% {'elif' if number else 'if'} {_condition(targets, groups)} %}}\n{_escape_jinja(text)}"
        for number, (targets, text) in enumerate(others)
    ]
    return f"{''.join(branches)}{{% else %}}\n{_escape_jinja(default)}{{% endif %}}\n"


def _condition(targets: Sequence[str], groups: Collection[str]) -> str:
    hosts = [target for target in targets if target not in groups]
    tests = [f"{json.dumps(target)} in group_names" for target in targets if target in groups]
    if hosts:
        tests.append(f"inventory_hostname in {json.dumps(hosts)}")
    return " or ".join(tests)


def _escape_jinja(text: str) -> str:
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
