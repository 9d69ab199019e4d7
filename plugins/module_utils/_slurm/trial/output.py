"""What an isolated daemon says of the site's files, apart from what it says of its isolation."""

import re
from typing import Iterable, Sequence

from ..._errors import CommandTimeoutError
from ..._runner import Runner
from ..conf.secrets import without_secrets
from ..host.services import WAITS_FOR_A_FILE, errors_in

# What a daemon says because it has no root, database, network or earlier state.
_OF_THE_ISOLATION = re.compile(
    r"Not running as root|supplementary groups|accounting information|not to be stored|Unable to increase|setrlimit"
    r"|trigger state|last_config_lite|Could not open \w+ (state )?file|NOTE: Trying backup|chdir\(|PidFile|pid file"
    r"|Connection refused|not responding|Network is unreachable|Could not create scope|default partition not set"
)
_MOST = 4


def cause_of_failure(log: Iterable[str]) -> str:
    """The first errors are the cause, and the fatal one is often only their result."""
    lines = [line for line in log if not _OF_THE_ISOLATION.search(line)]
    errors = errors_in(lines) or list(filter(None, lines))[-_MOST:]
    return _joined([*errors[:-1][: _MOST - 1], *errors[-1:]])


def no_answer(daemon: str, runner: Runner, log: Sequence[str]) -> CommandTimeoutError:
    """The error for a daemon that neither answered nor failed in time, which is no verdict on its files."""
    last_line = f"Its last log line is: {_joined(log[-1:])}." if log else "It logged nothing."
    return CommandTimeoutError(
        f"The trial {daemon} gave no answer in {runner.timeout:g} seconds, so the check could not be completed. "
        f"{last_line} Check whether this host is overloaded, or raise {runner.called['timeout']}."
    )


def new_errors(log: Sequence[str], earlier: Iterable[str]) -> str:
    """Those of `log` that `earlier` lacks, first the ones about a job or a reservation."""
    known = set(errors_in(earlier))
    killing = [line.partition(": ")[2] for line in log if re.search(r": (Killing|Aborting) JobId", line)]
    errors = [line for line in dict.fromkeys([*errors_in(log), *killing]) if line not in known]
    errors = [line for line in errors if not _OF_THE_ISOLATION.search(line)]
    telling = [line for line in errors if re.search(r"JobId|Reservation|MaxJobCount", line)]
    return _joined((telling or errors)[:_MOST]) if errors else ""


def _joined(errors: Sequence[str]) -> str:
    plain = (without_secrets(line).replace(WAITS_FOR_A_FILE, "").rstrip(".") for line in errors)
    return " | ".join(plain) or "nothing"
