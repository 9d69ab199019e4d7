"""A template that gives each host the very text that it has."""

import json
import re
from collections.abc import Collection, Sequence


def template_of(texts: Sequence[tuple[Sequence[str], str]], groups: Collection[str]) -> str:
    """Each text is whole lines, and comes with its groups and hosts. The first is also for any other host."""
    (_, usual), *others = texts
    branches = [
        f"{{% {'elif' if number else 'if'} {_condition(words, groups)} %}}\n{_escaped(text)}"
        for number, (words, text) in enumerate(others)
    ]
    return f"{''.join(branches)}{{% else %}}\n{_escaped(usual)}{{% endif %}}\n"


def _condition(words: Sequence[str], groups: Collection[str]) -> str:
    hosts = [word for word in words if word not in groups]
    tests = [f"{json.dumps(word)} in group_names" for word in words if word in groups]
    return " or ".join(tests + [f"inventory_hostname in {json.dumps(hosts)}"] * bool(hosts))


def _escaped(text: str) -> str:
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
