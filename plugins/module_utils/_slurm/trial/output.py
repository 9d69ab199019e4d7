"""Separates an isolated daemon's errors about the site's files from the errors that the isolation causes."""

import re
from typing import Iterable, List, Sequence

from ..._errors import CommandTimeoutError
from ..._runner import Runner
from ..conf.secrets import without_secrets
from ..host.services import WAITS_FOR_A_FILE, errors_in

# Messages that appear only because the daemon has no root, database, network or earlier state.
_ISOLATION_NOISE = re.compile(
    r"Not running as root|supplementary groups|accounting information|not to be stored|Unable to increase|setrlimit"
    r"|trigger state|last_config_lite|Could not open \w+ (state )?file|NOTE: Trying backup|chdir\(|PidFile|pid file"
    r"|Connection refused|not responding|Network is unreachable|Could not create scope|default partition not set"
)
_ABOUT_A_LOSS = re.compile(r"JobId|Reservation|MaxJobCount")
_MAX_ERRORS = 4


def cause_of_failure(log: Iterable[str]) -> str:
    """Return the first errors and the last one, because the fatal error is often only a consequence."""
    lines = [line for line in log if not _ISOLATION_NOISE.search(line)]
    errors = errors_in(lines) or list(filter(None, lines))[-_MAX_ERRORS:]
    return _joined([*errors[:-1][: _MAX_ERRORS - 1], *errors[-1:]])


def no_answer(daemon: str, runner: Runner, log: Sequence[str]) -> CommandTimeoutError:
    """Return the error for a daemon that neither answered nor failed in time. It says nothing about the files."""
    last_line = f"Its last log line is: {_joined(log[-1:])}." if log else "It logged nothing."
    return CommandTimeoutError(
        f"The trial {daemon} gave no answer in {runner.timeout:g} seconds, so the check could not be completed. "
        f"{last_line} Check whether this host is overloaded, or raise {runner.called['timeout']}."
    )


def new_errors(log: Sequence[str], earlier: Iterable[str]) -> str:
    """Return the errors in `log` that are not in `earlier`, preferring errors about jobs or reservations."""
    known = set(errors_in(earlier))
    errors = [line for line in _errors_and_kills(log) if line not in known]
    return _joined((list(filter(_ABOUT_A_LOSS.search, errors)) or errors)[:_MAX_ERRORS]) if errors else ""


def dropped_at_start(log: Sequence[str]) -> str:
    """Return the errors about jobs or reservations, or an empty text."""
    errors = list(filter(_ABOUT_A_LOSS.search, _errors_and_kills(log)))
    return _joined(errors[:_MAX_ERRORS]) if errors else ""


def _errors_and_kills(log: Sequence[str]) -> List[str]:
    killing = [line.partition(": ")[2] for line in log if re.search(r": (Killing|Aborting) JobId", line)]
    return [line for line in dict.fromkeys([*errors_in(log), *killing]) if not _ISOLATION_NOISE.search(line)]


def _joined(errors: Sequence[str]) -> str:
    plain = (without_secrets(line).replace(WAITS_FOR_A_FILE, "").rstrip(".") for line in errors)
    return " | ".join(plain) or "nothing"
