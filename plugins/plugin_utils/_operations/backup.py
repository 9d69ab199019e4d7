"""backup.yml: back up the cluster while jobs run."""

from .._backup.backing_up import back_up
from .._engine.run import Run

MODULE = "_backup_step"


def perform(run: Run) -> None:
    run.limit_to([])
    run.publish(back_up(run))
