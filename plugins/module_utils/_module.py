"""Helpers for the main() function of every module."""

import contextlib
import errno
import os
import re
import traceback
from typing import Any, Dict, Iterator, Mapping, Sequence

from ansible.module_utils.basic import AnsibleModule

from ._errors import ClusterError, InputError, OptionNames
from ._runner import Runner

# The permission errors of the operating system, systemd, Slurm, sacctmgr, apt and dnf.
_DENIED = re.compile(
    r"permission denied|access denied|not permitted|invalid user id|authentication required|are you root|superuser",
    re.IGNORECASE,
)


def command_options(timeout: int = 60) -> Dict[str, Dict[str, Any]]:
    """The argument spec that the `hpcops.cluster.commands` documentation fragment describes."""
    return {
        "bin_dir": {"type": "path"},
        "timeout": {"type": "int", "default": timeout},
        "option_names": {"type": "dict", "default": {}},
    }


def runner_for(module: AnsibleModule, usual_dirs: Sequence[str] = ()) -> Runner:
    return runner_from(module.params, usual_dirs)


def runner_from(options: Mapping[str, Any], usual_dirs: Sequence[str] = ()) -> Runner:
    names = OptionNames(options["option_names"])
    if options["timeout"] < 1:
        raise InputError(f"{names['timeout']} is {options['timeout']}. Give a number of seconds, 1 or more.")
    return Runner(options["bin_dir"], options["timeout"], usual_dirs, names)


def how_to_become() -> str:
    # A play's `become: false` would win over --become, and the variable wins over both.
    return f"This ran as the user with the id {os.geteuid()}. To become root, set ansible_become to true for the host."


@contextlib.contextmanager
def failing_cleanly(module: AnsibleModule) -> Iterator[None]:
    try:
        yield
    except (ClusterError, OSError) as error:
        module.fail_json(msg=failure_message(error))
    except Exception as error:
        # From ansible-core 2.19, the result of an unhandled exception has no message that an action can read.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}, line {place.lineno}"
        message = f"Internal error in {where}: {type(error).__name__}: {error}. Please report it."
        module.fail_json(msg=message, exception=traceback.format_exc())


def failure_message(error: Exception) -> str:
    message = str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{message}. Free space on that disk, and run again."
    return f"{message.rstrip('.')}. {how_to_become()}" if os.geteuid() and _DENIED.search(message) else message
