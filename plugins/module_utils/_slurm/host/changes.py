"""Small changes to a host. They are listed before they are applied, so that check mode can show them."""

from typing import Callable, List, NamedTuple

from ..._files import write_atomically
from .files import read_text


class HostChange(NamedTuple):
    description: str
    apply: Callable[[], None]


def file_changes(path: str, text: str) -> List[HostChange]:
    return [] if read_text(path) == text else [HostChange(f"write {path}", lambda: write_atomically(path, text))]
