"""Queries Moab with retries, because it is often slow to answer, or reads its saved replies."""

import re
import time
from typing import Callable, List, Optional, Sequence, TypeVar

from .._errors import CommandError, CommandTimeoutError, InputError
from .._files import read_bytes
from .._runner import Runner
from .._xml import LIMIT_MIB, CutOffError, excerpt
from .replies import MoabNode, Reservation, parse_nodes, parse_reservations

USUAL_DIRS = ("/opt/moab/bin",)
MAX_RETRIES = 10

_PAUSE_SECONDS = 1
_ERROR_LINE = re.compile(r"^\s*ERROR\b", re.MULTILINE)
_TIMED_OUT = re.compile(r"\btime(?:d[ -]?|[ -]?)out\b", re.IGNORECASE)
_REFUSED = re.compile(r"authori[sz]|denied|permission|refused|rejected|usage:", re.IGNORECASE)

_Parsed = TypeVar("_Parsed")


class MoabClient:
    def __init__(self, runner: Runner, retries: int) -> None:
        if not 0 <= retries <= MAX_RETRIES:
            raise InputError(f"retries is {retries}. Give a number from 0 to {MAX_RETRIES}.")
        self._runner = runner
        self._retries = retries

    def reservations(self, saved: Optional[str]) -> List[Reservation]:
        return self._get(saved, ["mdiag", "--xml", "-r"], parse_reservations)

    def nodes(self, saved: Optional[str]) -> List[MoabNode]:
        return self._get(saved, ["checknode", "--xml", "ALL"], parse_nodes)

    def _get(self, saved: Optional[str], argv: Sequence[str], parse: Callable[[bytes, str], _Parsed]) -> _Parsed:
        if saved:
            return parse(read_bytes(saved, LIMIT_MIB), saved)
        attempts = 0
        while True:
            attempts += 1
            try:
                return parse(self._answer(argv), f"The output of `{' '.join(argv)}`")
            except (CommandTimeoutError, CutOffError) as error:
                if attempts > self._retries:
                    raise CommandError(f"Moab gave no complete answer in {attempts} attempt(s). {error}") from error
            time.sleep(_PAUSE_SECONDS)

    def _answer(self, argv: Sequence[str]) -> bytes:
        result = self._runner.attempt(argv)
        # Moab may print an error and still exit with status 0.
        messages = result.stderr + ("" if result.stdout.lstrip().startswith("<") else "\n" + result.stdout[:2000])
        if not result.rc and not _ERROR_LINE.search(messages):
            return result.stdout.encode()
        error = result.error() if result.rc else CommandError(f"`{' '.join(argv)}` answered {excerpt(messages)}.")
        if _TIMED_OUT.search(messages) and not _REFUSED.search(messages):
            raise CommandTimeoutError(str(error))
        raise error
