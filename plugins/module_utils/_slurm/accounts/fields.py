"""Parse association and QOS settings, as users write them and as Slurm prints them, into one comparable form."""

import math
import re
from typing import Callable, Dict, List, Mapping, NamedTuple, Sequence

from ..._errors import InputError, ParseError
from ..._rates import check_no_split_number
from ..gres import parse_count
from ..times import duration_seconds, format_duration

# Settings in normalised form. An empty value means not set. Each TRES is a separate setting, such as `grp_tres.cpu`.
Values = Dict[str, str]

TEXTS = {"description", "organization"}

_LARGEST = 2**32 - 3  # Slurm reserves the next two numbers for "no value" and "no limit"
_FLAGS = (
    *("DenyOnLimit", "EnforceUsageThreshold", "NoDecay", "NoReserve", "OverPartQOS", "PartitionMaxNodes"),
    *("PartitionMinNodes", "PartitionTimeLimit", "Relative", "RequiresReservation", "UsageFactorSafe"),
)
_MODES = ("cancel", "cluster", "requeue", "suspend")
_MODE_OPTIONS = ("gang", "priority", "within")
_NO_LIMIT = ("-1", "", "unlimited", "infinite")
_TIME = re.compile(r"(?:[0-9]{1,5}-)?[0-9]{1,9}(?::[0-9]{1,9}){0,2}")


class Field(NamedTuple):
    slurm: str
    parse: Callable[[object], str]  # raises a ValueError that describes the expected value
    default: str = ""  # the value that Slurm prints if the setting is not set
    clear: str = "-1"  # the value that unsets the setting
    also: str = ""  # Slurm's alias for the setting


def ascii_lower(text: str) -> str:
    """Convert only ASCII letters to lower case, as Slurm does."""
    return text.encode().lower().decode()


def parse_value(parse: Callable[[object], str], value: object, where: str) -> str:
    try:
        return parse(value)
    except ValueError as error:
        raise InputError(f"{where} is {value!r}. Give {error}.") from error


def name(value: object) -> str:
    text = str(value).strip()
    if not isinstance(value, (str, int)) or isinstance(value, bool):
        raise ValueError("a name, in quotes if YAML reads it as something else")
    if not re.fullmatch(r"\w[\w .@$+-]{0,254}", text):
        raise ValueError("a name of letters, digits and . _ - @ + $")
    return ascii_lower(text)


def words(text: str) -> List[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def listed(value: object) -> Sequence[object]:
    """Accept a list, a comma-separated string or a single value."""
    if isinstance(value, (list, tuple)):
        return list(value)
    return words(value) if isinstance(value, str) else [value]


def text(value: object) -> str:
    lines = ascii_lower(trimmed(str(value)))
    if isinstance(value, (Mapping, list, bool)) or re.search(r"[\x00-\x08\x0b-\x1f\x7f]", lines):
        raise ValueError("text without control characters")
    if "[budget v" in lines:
        raise ValueError("the text without the [budget ...] note, which is kept automatically")
    if not 0 < len(lines) <= 1000:
        raise ValueError("from 1 to 1000 characters")
    # Slurm either replaces a quote with a backtick or truncates the text at the quote.
    return re.sub("['\"]", "`", lines)


def trimmed(lines: str) -> str:
    return lines.replace("\r\n", "\n").strip()


def _count(value: object) -> str:
    if not re.fullmatch("[0-9]{1,10}", str(value)) or int(str(value)) > _LARGEST:
        raise ValueError("a whole number, or -1 for no limit")
    return str(int(str(value)))


def _share(value: object) -> str:
    return "parent" if str(value).lower() == "parent" else _count(value)


def _factor(value: object) -> str:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", str(value)):
        raise ValueError("a number, or -1 for none")
    return f"{float(str(value)):.6f}".rstrip("0").rstrip(".")


def _seconds(value: object) -> int:
    seconds = duration_seconds(value, _TIME) if isinstance(value, str) else None
    if seconds is None:
        raise ValueError('a time in quotes, such as "2-00:00:00". Without quotes, YAML reads 24:00:00 as 86400')
    return seconds


def _wall(value: object) -> str:
    return format_duration(math.ceil(_seconds(value) / 60) * 60)


def _time(value: object) -> str:
    return format_duration(_seconds(value))


def _grace(value: object) -> str:
    """Slurm takes seconds here, and prints a time."""
    return _count(_seconds(value) if ":" in str(value) else value)


def _names(value: object) -> str:
    return ",".join(sorted(set(map(name, listed(value)))))


def _qos_list(value: object) -> str:
    items = [str(word) for word in listed(value)]
    relative = [item for item in items if item[:1] in ("+", "-")]
    if not relative:
        return _names(value)
    if relative != items:
        raise ValueError("either the complete list, or only changes to the parent's list, as in [+long, -normal]")
    return ",".join(sorted({item[0] + name(item[1:]) for item in items}))


def _choices(known: Sequence[str]) -> Callable[[object], str]:
    spellings = {choice.lower(): choice for choice in known}

    def parse(value: object) -> str:
        chosen = {normalized_key(word) for word in listed(value)}
        if not chosen <= set(spellings):
            raise ValueError(f"some of {', '.join(known)}")
        return ",".join(sorted(spellings[choice] for choice in chosen))

    return parse


def _preempt_mode(value: object) -> str:
    chosen = set(words(_choices((*_MODES, *_MODE_OPTIONS))(value)))
    # Slurm stores `within` and `priority` together, but then prints neither `priority` nor the mode.
    if len(chosen.intersection(_MODES)) > 1 or len(chosen.intersection(_MODE_OPTIONS)) > 1:
        raise ValueError(f"at most one of {', '.join(_MODES)}, with at most one of {', '.join(_MODE_OPTIONS)}")
    # In Slurm, `cluster` means that no mode is set.
    return ",".join(sorted(chosen - {"cluster"}))


def _tres_count(value: object, tres: str = "") -> str:
    try:
        count = parse_count(str(value))
    except ParseError:
        count = -1
    # Slurm counts these in megabytes.
    if re.match("v?mem$|bb/", tres) and str(value)[-1:].isalpha():
        count = math.ceil(count / 2**20) if count > 0 else count
    elif not re.fullmatch(r"[0-9]+|.*[A-Za-z]", str(value)):
        count = -1
    if not 0 <= count < 2**63:
        raise ValueError("a whole number, a size such as 16G, or -1 for no limit")
    return str(count)


def _table(*fields: Field) -> Dict[str, Field]:
    """Index the fields by their inventory names. For example, GrpTRESMins becomes grp_tres_mins."""
    return {"_".join(re.findall("TRES|QOS|[A-Z][a-z]+", field.slurm)).lower(): field for field in fields}


_SHARED = (
    Field("GrpJobs", _count),
    Field("GrpJobsAccrue", _count),
    Field("GrpSubmitJobs", _count, also="GrpSubmit"),
    Field("GrpTRES", _tres_count),
    Field("GrpTRESMins", _tres_count),
    Field("GrpTRESRunMins", _tres_count),
    Field("GrpWall", _wall),
    Field("MaxTRESPerJob", _tres_count, also="MaxTRES"),
    Field("MaxTRESMinsPerJob", _tres_count, also="MaxTRESMins"),
    Field("MaxTRESPerNode", _tres_count),
    Field("MaxWall", _wall, also="MaxWallDurationPerJob"),
    Field("MinPrioThresh", _count, also="MinPrioThreshold"),
)
ASSOCIATION = _table(
    Field("Fairshare", _share, default="1", also="Share"),
    Field("QOS", _qos_list, clear="", also="QosLevel"),
    Field("DefaultQOS", name),
    Field("Priority", _count),
    Field("MaxJobs", _count),
    Field("MaxJobsAccrue", _count),
    Field("MaxSubmitJobs", _count, also="MaxSubmit"),
    *_SHARED,
)
QOS = _table(
    Field("Priority", _count, default="0"),
    Field("Flags", _choices(_FLAGS)),
    Field("Preempt", _names, clear=""),
    Field("PreemptMode", _preempt_mode, default="cluster", clear="cluster"),
    Field("PreemptExemptTime", _time),
    Field("GraceTime", _grace, default="0"),
    Field("UsageFactor", _factor, default="1"),
    Field("UsageThreshold", _factor),
    Field("LimitFactor", _factor),
    Field("MinTRESPerJob", _tres_count, also="MinTRES"),
    *_SHARED,
    *(
        Field(f"{limit}Per{holder}", _tres_count if "TRES" in limit else _count, also=f"{limit}P{holder[0]}")
        for limit in ("MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs", "MaxTRES", "MaxTRESRunMins")
        for holder in ("Account", "User")
    ),
)


def with_flag(flags: str, flag: str) -> str:
    return QOS["flags"].parse([*words(flags), flag])


def normalized_key(key: object) -> str:
    """Make MaxJobs, maxjobs and max_jobs compare equal."""
    return str(key).replace("_", "").lower()


def parse_setting(key: str, field: Field, value: object, where: str) -> Values:
    if field.parse is not _tres_count:
        return {key: _parsed(field, value, f"{where}: {key}")}
    if not isinstance(value, Mapping):
        items = [str(word).partition("=") for word in listed(value)]
        if not all(equals for _, equals, _ in items):
            raise InputError(f"{where}: {key} is {value!r}. Give a count for each TRES, as in {{cpu: 64, mem: 1T}}.")
        value = {tres: count.strip() for tres, _, count in items}
    check_no_split_number(value, f"The {key} of {where}")
    values = {}
    for tres, count in value.items():
        tres = str(tres).strip().lower()
        if count is not None:
            values[f"{key}.{tres}"] = _parsed(field, count, f"{where}: {key}.{tres}", tres)
    return values


def parse_printed(table: Mapping[str, Field], cells: Sequence[str]) -> Values:
    values = {}
    for (key, field), cell in zip(table.items(), cells):
        if cell and cell != field.default:
            try:
                values.update(parse_setting(key, field, cell, "sacctmgr"))
            except InputError:
                # An unrecognised flag or name must not prevent the other settings from being managed.
                values[key] = cell
    return {key: value for key, value in values.items() if value}


def nested(values: Values) -> Dict[str, object]:
    """Convert settings to the nested form that an inventory uses."""
    result: Dict[str, object] = {}
    by_tres: Dict[str, Dict[str, object]] = {}
    for key, value in values.items():
        setting, _, tres = key.partition(".")
        plain: object = int(value) if value.isdigit() and str(int(value)) == value else value
        if tres:
            result[setting] = by_tres.setdefault(setting, {})
            by_tres[setting][tres] = plain
        else:
            result[key] = value.split(",") if key in ("qos", "preempt", "flags") else plain
    return result


def arguments(table: Mapping[str, Field], values: Values) -> List[str]:
    """Return the `Key=value` arguments for sacctmgr."""
    grouped: Dict[str, List[str]] = {}
    for key, value in sorted(values.items()):
        setting, _, tres = key.partition(".")
        field = table[setting]
        grouped.setdefault(field.slurm, []).append(f"{tres}={value or -1}" if tres else value or field.clear)
    return [f"{slurm}={','.join(items)}" for slurm, items in grouped.items()]


def _parsed(field: Field, value: object, where: str, tres: str = "") -> str:
    if str(value).strip().lower() in _NO_LIMIT and (field.parse is not name or str(value) in ("-1", "")):
        return ""
    parsed = parse_value((lambda count: _tres_count(count, tres)) if tres else field.parse, value, where)
    return "" if parsed == field.default else parsed
