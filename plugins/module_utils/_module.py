"""What every module's main() shares."""

import contextlib
from typing import Any, Dict, Iterator, Sequence

from ansible.module_utils.basic import AnsibleModule

from ._errors import ClusterError, InputError
from ._runner import Runner


def command_options(timeout: int = 60) -> Dict[str, Dict[str, Any]]:
    """The argument spec that the `hpcops.cluster.commands` documentation fragment describes."""
    return {"bin_dir": {"type": "path"}, "timeout": {"type": "int", "default": timeout}}


def runner_for(module: AnsibleModule, usual_dirs: Sequence[str] = ()) -> Runner:
    if module.params["timeout"] < 1:
        raise InputError(f"timeout is {module.params['timeout']}. Give a number of seconds, 1 or more.")
    return Runner(module.params["bin_dir"], module.params["timeout"], usual_dirs)


@contextlib.contextmanager
def failing_cleanly(module: AnsibleModule) -> Iterator[None]:
    try:
        yield
    except (ClusterError, OSError) as error:
        module.fail_json(msg=str(error))
