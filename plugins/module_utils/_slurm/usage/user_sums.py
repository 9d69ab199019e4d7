"""Integer sums for each account and user."""

import operator
from typing import Any, Callable, Dict, List, Sequence, Tuple


class UserSums(Dict[Tuple[str, str], List[int]]):
    def __init__(self, width: int) -> None:
        super().__init__()
        self._width = width

    def __missing__(self, key: Tuple[str, str]) -> List[int]:
        return self.setdefault(key, [0] * self._width)

    def add(self, account: str, user: str, values: Sequence[int]) -> None:
        self[account, user] = list(map(operator.add, self[account, user], values))

    def save(self) -> List[List[object]]:
        return [[*key, values] for key, values in self.items()]

    def load(self, rows: Any, counts: Callable[[str], bool]) -> None:
        for account, user, values in rows:
            if counts(account):
                self.add(account, user, values)
