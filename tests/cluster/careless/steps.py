"""The seeded generator of a careless administrator's steps. Any selection of its steps can be played by itself."""

import random
from typing import NamedTuple

from tests.cluster.careless.by_hand import BY_HAND
from tests.cluster.careless.faults import FAULTS
from tests.cluster.careless.inventories import MISTAKES, MISTAKES_IN_GROUPS

WEIGHTS = {"site": 7, "accounts": 2, "backup": 3, "restore": 4, "upgrade": 2, "maintain": 2, "drain": 2, "retire": 2}
# These two apply what the inventory declares. The other operations read little more than its groups.
_CONFIGURING = ("site", "accounts", "retire")


class Step(NamedTuple):
    operation: str
    seed: int  # for the details: which node, which setting, which jobs come and go
    by_hand: str = ""  # done before the operation
    mistake: str = ""  # in the inventory, until the administrator has seen the result
    fault: str = ""
    beside: str = ""  # an operation that runs at the same time
    is_killed: bool = False
    is_busy: bool = False  # whether short jobs come and go during the run
    overrides: bool = False  # whether the administrator takes an override that a refusal offers

    def __str__(self):
        details = [f"{name}={value}" for name, value in self._asdict().items() if value][2:]
        return " ".join([self.operation, f"seed={self.seed}", *details])

    def simpler(self):
        """Return this step without each of its complications."""
        return [self._replace(**{name: plain}) for name, plain in self._field_defaults.items() if getattr(self, name)]


def steps_of(seed, count, operations=()):
    """`operations` limits the steps to those with these names."""
    chance = random.Random(seed)
    return [_step(chance, list(operations or WEIGHTS)) for _ in range(count)]


def _step(chance, operations):
    def sometimes(share, names):
        return chance.choice(sorted(names)) if chance.random() < share else ""

    (operation,) = chance.choices(operations, [WEIGHTS[name] for name in operations])
    is_killed = chance.random() < 0.15
    return Step(
        operation,
        chance.randrange(1, 10_000),
        by_hand=sometimes(0.45, BY_HAND),
        mistake=sometimes(0.6, MISTAKES) if operation in _CONFIGURING else sometimes(0.2, MISTAKES_IN_GROUPS),
        fault=sometimes(0.35, FAULTS),
        beside="" if is_killed else sometimes(0.15, WEIGHTS.keys() - {"retire", "restore"}),
        is_killed=is_killed,
        is_busy=chance.random() < 0.25,
        overrides=chance.random() < 0.3,
    )
