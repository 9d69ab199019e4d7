"""Carries typed records between the control node and a target as JSON. Unlike pickle, reading runs no code."""

import datetime
import importlib
import json
import re
from collections.abc import Mapping
from typing import Any, Dict

from ._errors import ParseError

_PACKAGE = __name__.rpartition(".")[0]
_TYPE_KEY = "__record__"


def name_of(definition: Any) -> str:
    """The name by which `find` returns this class or function of module_utils."""
    return f"{definition.__module__[len(_PACKAGE) :]}:{definition.__name__}"


def find(name: str) -> Any:
    if not re.fullmatch(r"(\.\w+)+:\w+", name):
        raise ParseError(f"{name!r} is not the name of a record or a step.")
    module, _, definition = name.partition(":")
    return getattr(importlib.import_module(_PACKAGE + module), definition)


def dumps(value: object) -> str:
    """A NamedTuple keeps its type. Any other tuple or a set becomes a list, and a date becomes text."""
    return json.dumps(_encoded(value))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_decoded)


def _encoded(value: object) -> object:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {_TYPE_KEY: name_of(type(value)), "values": [_encoded(item) for item in value]}
    if isinstance(value, Mapping):
        return {key: _encoded(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [_encoded(item) for item in value]
    return value.isoformat() if isinstance(value, datetime.date) else value


def _decoded(data: Dict[str, Any]) -> object:
    if _TYPE_KEY not in data:
        return data
    record = find(data[_TYPE_KEY])
    if not (isinstance(record, type) and issubclass(record, tuple)):
        raise ParseError(f"{data[_TYPE_KEY]!r} is not a record.")
    return record(*data["values"])
