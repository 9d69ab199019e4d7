"""Converts inventory values to Key=value text that cannot inject another line or setting."""

import re
from collections.abc import Iterable, Mapping

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.checks import PLAIN_NAME, odd_value
from ...module_utils._slurm.conf.keys import spelt
from ...module_utils._slurm.conf.lines import written
from ...module_utils._slurm.conf.secrets import is_secret
from ...module_utils._slurm.conf.slurm_conf import RECORDS, REPEATABLE

Keys = dict[str, str]  # by lower-case key
# The values by lower-case key, one for each line. None removes a default.
Settings = dict[str, tuple[str, ...] | None]

_ALIASES = {"procs": "cpus", "feature": "features"}
_TIME_LIMITS = ("maxtime", "defaulttime", "prioritydecayhalflife", "prioritymaxage", "preemptexempttime")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")


def flag(variables: Mapping[str, object], name: str, default: bool) -> bool:
    value = variables.get(name)
    try:
        return default if value is None else bool(boolean(value))
    except TypeError as error:
        raise InputError(f"{name} is {value!r}. Give true or false.") from error


def whole_number(variables: Mapping[str, object], name: str, unit: str) -> int | None:
    value = variables.get(name)
    if value is not None and not _to_text(value).strip().isdecimal():
        raise InputError(f"{name} is {value!r}. Give a whole number{unit}.")
    return None if value is None else int(_to_text(value))


def name_of(value: object, what: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not PLAIN_NAME.fullmatch(str(value)):
        raise InputError(f"{what} is {value!r}. Give a name of letters, digits and _ . + -.")
    return str(value)


def slurm_name(value: object, what: str) -> str:
    """Accept any name that Slurm can parse. The checks of the new files object to unusual names later."""
    return text_of("name", value, what) if isinstance(value, str) else name_of(value, what)


def by_key(data: object, where: str) -> dict[str, object]:
    """Return a mapping of Slurm's keys with the keys in lower case and the values unchanged."""
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise InputError(f"{where} is {data!r}. Give a mapping of Slurm's keys.")
    keys: dict[str, object] = {}
    for key, value in data.items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", str(key)):
            raise InputError(f"{where} has the key {key!r}, which is not a valid Slurm key.")
        lower = str(key).lower()
        if lower in keys:
            raise InputError(f"{where} has {key} twice; Slurm ignores letter case. Keep one.")
        keys[lower] = value
    return keys


def line_keys(data: Mapping[str, object], where: str) -> Keys:
    """Convert the values of one node, partition or GRES line to text. A null value removes the key."""
    return {_ALIASES.get(key, key): text_of(key, value, where) for key, value in data.items() if value is not None}


def text_of(key: str, value: object, where: str) -> str:
    if key in _TIME_LIMITS and isinstance(value, int | float) and value != 0:
        raise InputError(
            f"{where}: {spelt(key)} is the number {value}. YAML turns an unquoted 24:00:00 into 86400, which Slurm "
            'takes as minutes. Quote the time limit, as in "24:00:00".'
        )
    text = _to_text(value)
    # Slurm has no escape for a quote.
    if _CONTROL.search(text) or ('"' in text and re.search(r'\s|^".*"$', text)):
        shown = "" if is_secret(key, text) else f" {text!r}"
        raise InputError(
            f"{where}: the value{shown} of {spelt(key)} would break out of its line. "
            "Remove the line break or quote from it."
        )
    return text


def refuse_odd_value(key: str, text: str, where: str) -> None:
    """Validate a value that the checks of slurm.conf do not cover."""
    if cause := odd_value(key, text):
        raise InputError(f"{where}: {cause}")


def pairs(keys: Mapping[str, str]) -> str:
    return " ".join(f"{spelt(key)}={written(value)}" for key, value in keys.items())


def settings_of(data: object, where: str) -> Settings:
    """Validate a mapping of Slurm's keys, and convert its values to text."""
    settings: Settings = {}
    for key, value in by_key(data, where).items():
        items = value if isinstance(value, list | tuple) and key in (*REPEATABLE, *RECORDS, "include") else [value]
        as_text = _record_text if key in RECORDS else text_of
        settings[key] = None if value is None else tuple(as_text(key, item, where) for item in items)
    for path in settings.get("include") or ():
        refuse_odd_value("include", path, where)
    return settings


def value_of(settings: Settings, key: str) -> str:
    return ",".join(settings.get(key) or ())


def lines_of(settings: Settings) -> list[tuple[str, str]]:
    """Return the key and the value of each line, formatted for the file."""
    return [
        (spelt(key), value if key in (*RECORDS, "include") else written(value))
        for key, values in settings.items()
        for value in values or ()
    ]


def _record_text(key: str, item: object, where: str) -> str:
    """Return the text after `NodeSet=` or `DownNodes=`. `item` is that text, or a `{name, Key: value}` mapping."""
    if isinstance(item, Mapping):
        keys = by_key(item, f"{where}: {spelt(key)}")
        return pairs(line_keys({key: keys.pop("name", ""), **keys}, where)).partition("=")[2]
    text = str(item)
    bare = re.sub(r"\\.", "", text)
    if _CONTROL.search(text) or re.search(r"[#\\]", bare):
        raise InputError(f"{where}: the value {text!r} of {spelt(key)} would break out of its line.")
    return text


def _to_text(value: object) -> str:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, Mapping):
        wanted = {key: item for key, item in value.items() if item is not None and item is not False}
        return ",".join(f"{key}" if item is True else f"{key}={_to_text(item)}" for key, item in wanted.items())
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return ",".join(map(_to_text, value))
    return str(value)
