"""What a survey finds on a host. The control node plans from these records."""

from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from .applied_inventory import Commit
from .cluster_identity import ClusterIdentity
from .managed_file import ManagedFile
from .upgrade_progress import Progress


class FileState(NamedTuple):
    checksum: str  # empty if the file was not read, or is not managed by the collection
    mode: Optional[int]


class Offer(NamedTuple):
    """One way to get the Slurm commands that a host lacks."""

    vendor: str  # SchedMD or Debian; empty for RPMs and for the site's own names
    release: str  # empty if the package list does not show the release
    packages: List[str]


class Installation(NamedTuple):
    """The software of a host whose packages or services are managed."""

    family: Optional[str]  # Debian or RedHat
    hostname: str
    uid: Optional[int]  # of the user slurm
    clock_offset: float  # seconds ahead of the control node, including the task's transfer time
    key_digest: Optional[str]
    key_in_use: bool
    release: str  # empty where there is no Slurm
    missing_commands: List[str]
    other_packages: List[str]  # the packages for missing commands that are not part of Slurm
    offers: List[Offer]
    adds_repository: bool  # whether slurm_repository must be added to dnf first
    stopped: List[str]  # the services that should be running but are not
    problems: List[str]  # why the host cannot join the cluster
    jwt_keys: Mapping[str, str] = {}  # by path, the checksum of each existing JWT key, keyed for this run


class RetiredNode(NamedTuple):
    """The node of a retired host that is still in the cluster."""

    is_busy: bool  # also True if the controller does not answer
    is_drained: bool
    partitions: Sequence[str]

    @property
    def can_go(self) -> bool:
        return self.is_drained and not self.is_busy


class Remains(NamedTuple):
    """The services that still run on a retired host."""

    running: Sequence[str] = ()  # Slurm's daemons and munge
    is_primary: bool = False  # whether its slurmctld runs and its slurm.conf names it as the first controller
    has_database: bool = False  # whether its slurmdbd runs with a local database


class Controller(NamedTuple):
    """What the survey finds only on the primary controller."""

    known_hardware: str  # the text of hpcops-hardware.json
    release: str  # slurmctld's; empty where there is none
    vendor: str
    has_journal: bool
    objections: Optional[Dict[str, str]] = None  # the faults that our checks find in the current files
    retired_nodes: Mapping[str, RetiredNode] = {}
    upgrade: Optional[Progress] = None  # an unfinished upgrade
    id_for_a_new_cluster: str = ""
    applied_inventory: Optional[Commit] = None


class Membership(NamedTuple):
    """The cluster that the host's slurm.conf names. The fields are empty if there is no such file."""

    cluster: str
    controllers: Sequence[str]
    is_controller: bool  # whether the host itself is one of `controllers`
    runs_a_daemon: bool
    identity: Optional[ClusterIdentity] = None  # the host's own record, which outlasts its daemons


class Survey(NamedTuple):
    files: Dict[str, FileState]  # the files in slurm_config_dir, in the host's records, or sent to slurmd
    has_slurmd: bool
    # Whether the host's folders, units and daemons match its current files.
    follows_its_files: bool
    installation: Optional[Installation] = None
    controller: Optional[Controller] = None
    objections: Optional[Dict[str, str]] = None  # the faults in a node's own gres.conf, until it is adopted
    recorded: Sequence[ManagedFile] = ()  # the host's records of our files, without their texts
    remains: Optional[Remains] = None
    led_cluster: str = ""  # the cluster whose primary controller this host is, according to its own slurm.conf
    membership: Optional[Membership] = None  # may be None if the primary's services are not managed
    running_jobs: Sequence[int] = ()
    node_kind: str = ""  # for a node whose services are not managed; see node_kind.py
    hardware: Optional[Dict[str, object]] = None  # the node record, if discovery was asked for and succeeded
    undiscovered: str = ""  # why discovery failed
