"""Finds the account tree that applies to a bill: today's tree, or the one that a closing has frozen."""

import functools
from typing import Callable, Dict, Iterable, List, Optional, Sequence

from ..._errors import CommandError, CommandTimeoutError
from ..client import SlurmClient
from .closed import Month, closed_name
from .store import Store
from .tree import Tree, read_parents


class Trees:
    def __init__(
        self, slurm: SlurmClient, cluster: Callable[[], str], store: Optional[Store], closed: Sequence[Month]
    ) -> None:
        self._slurm, self._cluster, self._store, self._closed = slurm, cluster, store, closed
        self.complete = functools.lru_cache(maxsize=1)(self._complete)

    def today(self, notes: List[str]) -> Tree:
        """Return an empty tree if it cannot be read, since only the departments need it."""
        cluster = self._cluster()
        try:
            return Tree(read_parents(self._slurm, cluster) if cluster else {})
        except CommandTimeoutError:
            raise
        except CommandError as error:
            notes.append(f"Departments are missing. {error}")
            return Tree({})

    def frozen(self, months: Sequence[Month]) -> Tree:
        """Return the tree in which each account has its most recent parent."""
        return Tree(self._frozen_mapping(months, "tree"))

    def frozen_cost_centres(self, months: Sequence[Month]) -> Dict[str, str]:
        return self._frozen_mapping(months[-1:], "cost_centres")

    def with_deleted(self, tree: Tree, accounts: Iterable[str]) -> Tree:
        """Add those of `accounts` that were deleted, each under its former parent."""
        lacking = set(accounts) - {"", *tree.parents}
        return tree.including(lacking, self.complete()) if tree.parents and lacking else tree

    def _complete(self) -> Tree:
        """Return today's tree with the deleted accounts. The last closed month has those that slurmdbd has lost."""
        cluster = self._cluster()
        if not cluster:
            raise CommandError(
                "The account tree cannot be read, because the controller does not report the cluster's name."
            )
        parents = read_parents(self._slurm, cluster, deleted=True)
        return Tree({**self.frozen(sorted(self._closed)[-1:]).parents, **parents})

    def _frozen_mapping(self, months: Sequence[Month], key: str) -> Dict[str, str]:
        bodies = (self._store.body(closed_name(month)) for month in months if self._store)
        return {account: value for body in bodies for account, value in body.get(key, {}).items()}
