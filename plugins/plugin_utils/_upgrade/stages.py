"""The stages of an upgrade in order, and the stages of a rollback."""

from typing import NamedTuple


class Stage(NamedTuple):
    key: str  # in the progress file
    play: str  # the play of upgrade.yml; the plays for nodes and clients run once for each batch
    on: str  # the field of Layout that lists the stage's hosts
    title: str
    action: str = ""  # the action on the host, if it differs from the key
    # A rollback stage is needed only if the stage named here has begun.
    after: str = ""

    @property
    def is_long(self) -> bool:
        """Whether the stage's duration depends on the size of the database."""
        return self.on == "database"

    @property
    def is_change(self) -> bool:
        return self.key not in ("survey", "confirm")


SURVEY = Stage("survey", "check", "surveyed", "Check that every host can take the new release")
BACKUP = Stage("backup", "prepare", "primary", "Back up the cluster")
REHEARSAL = (
    Stage("rehearse_state", "prepare", "primary", "Rehearse the new slurmctld on a copy of the state"),
    Stage("rehearse_database", "prepare", "database", "Rehearse the new slurmdbd on a copy of the database"),
)
_RAISE = Stage("raise_timeouts", "database", "controllers", "Raise the timeouts")
# The old slurmctld runs through the conversion, and queues what it would send to slurmdbd. The new slurmdbd is not
# reached until both have been replaced, so that a rollback loses no record.
CORE = (
    _RAISE,
    Stage("stop_slurmdbd", "database", "databases", "Stop slurmdbd"),
    Stage("convert", "database", "database", "Convert the database"),
    Stage("stop_backup", "controllers", "backups", "Stop the backup controllers"),
    Stage("stop_primary", "controllers", "primary", "Stop the primary controller"),
    Stage("install", "controllers", "core", "Install the new release on the controllers and database hosts"),
    Stage("start_slurmdbd", "controllers", "database", "Start the new slurmdbd"),
    Stage("start_primary", "controllers", "primary", "Start the new slurmctld"),
)
AFTER_CORE = (Stage("start_daemons", "controllers", "core", "Start the other daemons of those hosts"),)
WITHOUT_CORE = (_RAISE, Stage("load_timeouts", "database", "primary", "Have the controller read the timeouts"))
BATCHES = (
    Stage("nodes", "nodes", "nodes", "Install the new release, and restart slurmd", "upgrade_host"),
    Stage("clients", "clients", "clients", "Install the new release on login and REST hosts", "upgrade_host"),
)
CONFIRM = Stage("confirm", "end", "primary", "Confirm that jobs, drains, reservations and usage are as they were")
END = (
    Stage("restore_timeouts", "end", "primary", "Restore the timeouts"),
    Stage("restore_timeouts_of_backup", "end", "backups", "Restore the backup controllers' timeouts"),
    CONFIRM,
    Stage("clean", "end", "core", "Remove the packages and copies"),
)
DISCARD = Stage("discard", "end", "core", "Remove what the checks have fetched")
BACK = (
    Stage("back_state", "controllers", "primary", "Restore the old state", "restore_state", "start_primary"),
    Stage(
        "back_others",
        "controllers",
        "database",
        "Check for other clusters' new records",
        "protect_other_clusters",
        "start_slurmdbd",
    ),
    Stage("back_stop", "controllers", "core", "Stop the new daemons", "stop_core", "install"),
    Stage("back_install", "controllers", "core", "Install the old release", "install_old", "install"),
    Stage("back_database", "controllers", "database", "Restore the old database", "restore_database", "convert"),
    Stage("back_slurmdbd", "controllers", "database", "Start the old slurmdbd", "start_slurmdbd", "stop_slurmdbd"),
    Stage("back_primary", "controllers", "primary", "Start the old slurmctld", "start_primary", "stop_primary"),
    Stage("back_daemons", "controllers", "core", "Start the other old daemons", "start_daemons", "stop_slurmdbd"),
)
