"""The errors that a user can act on. Each message names the thing, the cause and the way out."""

from typing import Dict


class ClusterError(Exception):
    """Base of every error that ends a task with its message and no traceback."""


class InputError(ClusterError):
    """An option, a variable or a file is wrong."""


class CommandError(ClusterError):
    """A command is missing, failed or did not answer."""


class CommandMissingError(CommandError):
    """A command is not installed."""


class CommandTimeoutError(CommandError):
    """A command did not end in time."""


class ParseError(ClusterError):
    """A command's output is not what it should be."""


class RefusedError(ClusterError):
    """The request is valid, but carrying it out would do harm."""


class OptionNames(Dict[str, str]):
    """What a message calls each option: the variable from which a playbook has set it, or else its own name."""

    def __missing__(self, option: str) -> str:
        return option
