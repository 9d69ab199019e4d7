"""The stages of an upgrade in order, and the stages of a rollback."""

from typing import NamedTuple


class Stage(NamedTuple):
    key: str  # in the progress file
    phase: str  # the play of upgrade.yml; the plays for nodes and clients run once for each batch
    on: str  # the field of Layout that lists the stage's hosts
    title: str
    action: str = ""  # the action on the host, if it differs from the key
    # A rollback stage is needed only if the stage named here has begun.
    after: str = ""


SURVEY = Stage("survey", "check", "surveyed", "Check that every host can take the new release")
BACKUP = Stage("backup", "core", "primary", "Back up the cluster")
REHEARSAL = (
    Stage("rehearse_state", "core", "primary", "Rehearse the new slurmctld on a copy of the state"),
    Stage("rehearse_database", "core", "database", "Rehearse the new slurmdbd on a copy of the database"),
)
_RAISE = Stage("raise_timeouts", "core", "controllers", "Raise the timeouts")
# The old slurmctld runs through the conversion, and queues what it would send to slurmdbd. The new slurmdbd is not
# reached until both have been replaced, so that a rollback loses no record.
CORE = (
    _RAISE,
    Stage("stop_slurmdbd", "core", "databases", "Stop slurmdbd"),
    Stage("convert", "core", "database", "Convert the database"),
    Stage("stop_backup", "core", "backups", "Stop the backup controllers"),
    Stage("stop_primary", "core", "primary", "Stop the primary controller"),
    Stage("install", "core", "core", "Install the new release on the controllers and database hosts"),
    Stage("start_slurmdbd", "core", "database", "Start the new slurmdbd"),
    Stage("start_primary", "core", "primary", "Start the new slurmctld"),
)
AFTER_CORE = (Stage("start_daemons", "core", "core", "Start the other daemons of those hosts"),)
WITHOUT_CORE = (_RAISE, Stage("load_timeouts", "core", "primary", "Have the controller read the timeouts"))
BATCHES = (
    Stage("nodes", "nodes", "nodes", "Upgrade a batch of nodes", "upgrade_host"),
    Stage("clients", "clients", "clients", "Upgrade a batch of login and REST hosts", "upgrade_host"),
)
CONFIRM = Stage("confirm", "end", "primary", "Confirm that jobs, drains, reservations and usage are as they were")
END = (
    Stage("restore_timeouts", "end", "primary", "Put the timeouts back"),
    Stage("restore_timeouts_of_backup", "end", "backups", "Put the backup controllers' timeouts back"),
    CONFIRM,
    Stage("clean", "end", "core", "Remove the packages and copies"),
)
DISCARD = Stage("discard", "end", "core", "Remove what the checks have fetched")
BACK = (
    Stage("back_state", "core", "primary", "Go back: put the state back", "restore_state", "start_primary"),
    Stage("back_stop", "core", "core", "Go back: stop the new daemons", "stop_core", "install"),
    Stage("back_install", "core", "core", "Go back: install the old release", "install_old", "install"),
    Stage("back_database", "core", "database", "Go back: put the database back", "restore_database", "convert"),
    Stage("back_slurmdbd", "core", "database", "Go back: start the old slurmdbd", "start_slurmdbd", "stop_slurmdbd"),
    Stage("back_primary", "core", "primary", "Go back: start the old slurmctld", "start_primary", "stop_primary"),
    Stage("back_daemons", "core", "core", "Go back: start the other daemons", "start_daemons", "stop_slurmdbd"),
)
