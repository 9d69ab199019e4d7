"""What every filter shares."""

import functools
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import ClusterError


def as_filter(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let our errors reach the user as a filter's message, with no traceback."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except ClusterError as error:
            message = str(error)
        # Raised out here, or Ansible prints the message once for each chained exception.
        raise AnsibleFilterError(message)

    return wrapper
