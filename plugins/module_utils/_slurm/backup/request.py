"""What the control node tells a host about a restore."""

from typing import Dict, List, Mapping, NamedTuple

from .manifest import Part


class RestoreRequest(NamedTuple):
    """What a restore does on one host."""

    is_primary: bool
    is_database: bool  # whether the host runs the primary slurmdbd
    daemons: List[str]  # the daemons to stop
    parts: List[str]
    archives: Dict[str, Part]
    paths: List[str]  # the files and folders that the archives replace
    cluster: str
    time: int  # when the backup was taken
    state_dir: str
    stamp: str  # the name of the folder that keeps the replaced data
    allow: List[str]
    slurmdbd_count: int  # how many hosts may be connected to the database
    continues: bool  # whether an earlier restore is unfinished on the primary controller
    is_drill: bool
    drill_slurmdbd: str  # in a drill, the address at which the controller reaches slurmdbd, if there is one
    storage: Mapping[str, str] = {}  # the inventory's Storage keys of slurmdbd.conf, with the password
