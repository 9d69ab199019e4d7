"""Writes YAML in which imported text is never a Jinja template, with a checksum that detects later edits."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import yaml
from ansible.module_utils.common.yaml import SafeDumper

_HEADER = "---\n# Written by hpcops.cluster.import. It is yours to edit; a later import then refuses to replace it.\n"
_CHECKSUM = re.compile(r"# sha256: ([0-9a-f]{16})\n")
_JINJA = re.compile(r"\{[{%#]|^#jinja2:")
# site.yml refuses a number as a time limit, because YAML reads an unquoted 24:00:00 as a number.
_STAYS_TEXT = re.compile(r"(name|time|age|life|period)$", re.IGNORECASE)


class Reference(str):
    """A variable name, which is written as `{{ name }}`."""


class _Dumper(SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    is_template = _JINJA.search(text)
    node: yaml.ScalarNode = dumper.represent_scalar("!unsafe", text, '"') if is_template else dumper.represent_str(text)
    return node


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Reference, lambda dumper, name: dumper.represent_str(f"{{{{ {name} }}}}"))


def unquote_numbers(data: object, key: str = "") -> object:
    """Convert strings to integers, where the integer converts back to the same string."""
    if isinstance(data, Mapping):
        return {name: unquote_numbers(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return [unquote_numbers(item, key) for item in data]
    if isinstance(data, str) and re.fullmatch(r"0|[1-9][0-9]{0,17}", data) and not _STAYS_TEXT.search(key):
        return int(data)
    return data


def to_yaml(data: Mapping[str, object], comments: Sequence[str] = ()) -> str:
    body = "".join(f"# {line}".rstrip() + "\n" for line in comments)
    if comments and data:
        body += "\n"
    body += "\n".join(
        yaml.dump({name: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
        for name, value in data.items()
    )
    return f"{_HEADER}# sha256: {_digest(body)}\n{body}"


def is_unedited(text: str) -> bool:
    checksum = _CHECKSUM.match(text, len(_HEADER)) if text.startswith(_HEADER) else None
    return bool(checksum and checksum.group(1) == _digest(text[checksum.end() :]))


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode("utf-8", "surrogateescape")).hexdigest()[:16]
