"""What a survey finds on a host. The control node plans from these records."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence


class FileState(NamedTuple):
    checksum: str  # empty for a file that was not read, or that somebody else wrote
    mode: Optional[int]


class Offer(NamedTuple):
    """One way to get the Slurm commands that a host lacks."""

    vendor: str  # SchedMD or Debian; empty for RPMs and for the site's own names
    release: str  # empty where the package manager's list does not tell
    packages: List[str]


class Installation(NamedTuple):
    """Of a host whose packages or services are managed."""

    family: Optional[str]  # Debian or RedHat
    hostname: str
    uid: Optional[int]  # of the user slurm
    clock_offset: float  # seconds ahead of the control node, with the time that the task took to arrive
    key_digest: Optional[str]
    key_in_use: bool
    release: str  # empty where there is no Slurm
    missing_commands: List[str]
    other_packages: List[str]  # those of the missing commands that are not Slurm's
    offers: List[Offer]
    adds_repository: bool  # whether dnf is to be given slurm_repository first
    stopped: List[str]  # the services that it should run and does not
    problems: List[str]  # what keeps it from joining
    jwt_keys: Mapping[str, str] = {}  # by path, a checksum with this run's key for each that it should have and has

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "offers": [offer._asdict() for offer in self.offers]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Installation":
        return cls(**data)._replace(offers=[Offer(**offer) for offer in data["offers"]])


class RetiredNode(NamedTuple):
    """The node of a retired host, while the cluster has it."""

    is_busy: bool  # or may be, where the controller does not answer
    is_drained: bool
    partitions: Sequence[str]

    @property
    def can_go(self) -> bool:
        return self.is_drained and not self.is_busy


class Remains(NamedTuple):
    """Of a retired host whose services are managed."""

    running: Sequence[str] = ()  # Slurm's daemons and munge
    is_primary: bool = False  # whether its slurmctld runs, on a slurm.conf that names it first
    has_database: bool = False  # whether its slurmdbd runs, on a database of this host


class Controller(NamedTuple):
    """Of the primary controller."""

    known_hardware: str  # the text of that file
    release: str  # slurmctld's; empty where there is none
    vendor: str
    has_journal: bool
    objections: Optional[Dict[str, str]] = None  # ours to the files in place
    retired_nodes: Mapping[str, Mapping[str, Any]] = {}  # a RetiredNode for each


class Survey(NamedTuple):
    files: Dict[str, FileState]  # each that exists in slurm_config_dir or the host's records, or that slurmd was sent
    has_slurmd: bool
    # Whether its folders, units and daemons are what the files that it has now call for.
    follows_its_files: bool
    installation: Optional[Installation] = None
    controller: Optional[Controller] = None
    objections: Optional[Dict[str, str]] = None  # ours to a node's own gres.conf, until it is adopted
    recorded: Sequence[Mapping[str, Any]] = ()  # a ManagedFile without its text, for each of the host's records
    remains: Optional[Remains] = None
    led_cluster: str = ""  # the cluster whose primary controller this host is, according to its own slurm.conf

    def as_dict(self) -> Dict[str, object]:
        return {
            **self._asdict(),
            "files": {name: list(state) for name, state in self.files.items()},
            "installation": self.installation.as_dict() if self.installation else None,
            "controller": self.controller._asdict() if self.controller else None,
            "remains": self.remains._asdict() if self.remains else None,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Survey":
        return cls(
            {name: FileState(*state) for name, state in data["files"].items()},
            data["has_slurmd"],
            data["follows_its_files"],
            Installation.from_dict(data["installation"]) if data["installation"] else None,
            Controller(**data["controller"]) if data["controller"] else None,
            data["objections"],
            data["recorded"],
            Remains(**data["remains"]) if data["remains"] else None,
            data["led_cluster"],
        )
