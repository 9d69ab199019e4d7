"""Reads the REST API's variables: where slurmrestd listens, and where Slurm reads the JWT key."""

import ipaddress
import os
import re
from collections.abc import Mapping, Sequence

from ...module_utils._errors import InputError
from ...module_utils._slurm.host.jwt_key import DEFAULT_PATH, SLURMS_NAME, named_key
from .._cluster_layout import ClusterLayout
from .needed import RequiredSetting
from .profile import Profile
from .values import Settings, flag, settings_of, value_of

_LOOPBACK, _PORT = "127.0.0.1", 6820
# Only root may listen on a lower port.
_FIRST_PORT = 1024


def has_rest(groups: Mapping[str, Sequence[str]]) -> bool:
    return bool(ClusterLayout(groups).members("slurm_rest"))


def read_address(value: object) -> str:
    """Return HOST:PORT from slurm_rest_address, which may omit either part."""
    text = "" if value is None else str(value).strip()
    if text.isdecimal():
        text = f"{_LOOPBACK}:{text}"
    elif _is_ipv6(text):
        text = f"[{text}]"
    found = re.fullmatch(r"(\[[\da-fA-F:.]+\]|[A-Za-z0-9][A-Za-z0-9.-]*)(?::([0-9]{1,5}))?", text or _LOOPBACK)
    port = int(found[2] or _PORT) if found else 0
    is_wrong = not found or isinstance(value, bool) or (found[1].startswith("[") and not _is_ipv6(found[1][1:-1]))
    if not found or is_wrong or not _FIRST_PORT <= port <= 0xFFFF:
        raise InputError(
            f"slurm_rest_address is {value!r}. Give one address, with a port from {_FIRST_PORT} up if it is not "
            f"{_PORT}: 10.0.0.5, or 0.0.0.0:8080 for every address."
        )
    return f"{found[1]}:{port}"


def controllers_key(variables: Mapping[str, object]) -> str:
    """Return slurmctld's key path, from the primary's variables. A site that already uses JWT keeps its key."""
    config = settings_of(variables.get("slurm_config"), "slurm_config")
    if not _uses_default_key(config):
        return _configured_key_path(config, "slurm_config") or DEFAULT_PATH
    default_dir = Profile(None).settings()["StateSaveLocation"] if flag(variables, "slurm_use_defaults", True) else None
    state_dir = value_of(config, "statesavelocation") if "statesavelocation" in config else default_dir
    return os.path.join(os.path.normpath(str(state_dir or "/var/spool")), SLURMS_NAME)


def database_key_path(slurmdbd_config: object, controller_path: str) -> str:
    return _configured_key_path(settings_of(slurmdbd_config, "slurmdbd_config"), "slurmdbd_config") or controller_path


def controller_jwt_settings(config: Settings) -> list[RequiredSetting]:
    return [] if _uses_default_key(config) else jwt_settings(config, DEFAULT_PATH)


def jwt_settings(config: Settings, path: str) -> list[RequiredSetting]:
    """Return the JWT settings that slurm.conf or slurmdbd.conf lacks. `path` is used if no key is configured."""
    lacking = {
        ("AuthAltTypes", "auth/jwt"): not _has_jwt(config),
        ("AuthAltParameters", f"jwt_key={path}"): not named_key(value_of(config, "authaltparameters")),
    }
    return [
        RequiredSetting("slurm_rest", *pair, is_list_item=True) for pair, is_lacking in lacking.items() if is_lacking
    ]


def _has_jwt(config: Settings) -> bool:
    return "jwt" in (word.strip().lower().rpartition("/")[2] for word in value_of(config, "authalttypes").split(","))


def _uses_default_key(config: Settings) -> bool:
    return _has_jwt(config) and not re.search("jwks=|jwt_key=", value_of(config, "authaltparameters"), re.IGNORECASE)


def _configured_key_path(config: Settings, variable: str) -> str:
    path = named_key(value_of(config, "authaltparameters"))
    if path and not os.path.isabs(path):
        raise InputError(f"{variable}: jwt_key of AuthAltParameters is {path}. Give an absolute path.")
    return path and os.path.normpath(path)


def _is_ipv6(text: str) -> bool:
    try:
        return bool(ipaddress.IPv6Address(text))
    except ValueError:
        return False
