"""What the inventory and the survey come to. It is made once, on the control node, and every step works from it."""

from typing import Any, Dict, List, Mapping, NamedTuple, Sequence

from ..conf.includes import inlined
from ..host.managed_file import ManagedFile, files_for, texts_of


class Accounts(NamedTuple):
    """What will exist in slurmdbd by the time the files go live."""

    qos: List[str]
    users: List[str]  # each as `user:account`


class LeftOut(NamedTuple):
    """By --limit."""

    primary: bool
    hosts: str  # a hostlist of inventory names
    nodes: str  # a hostlist of Slurm's names
    controllers: List[str]


class JwtKey(NamedTuple):
    """The way of the JWT key to the hosts that lack it. With no `holder` and no `file`, it is yet to be made."""

    lacking: Mapping[str, Sequence[str]] = {}  # the paths, by inventory name
    holder: str = ""  # the inventory name of a host that has it
    path: str = ""  # where that has it
    file: str = ""  # the managed file that is the key, where slurm_files brings it
    owner: str = "root"


class Retiring(NamedTuple):
    hosts: Sequence[str] = ()  # all of slurm_retired, by inventory name
    leaving: Sequence[str] = ()  # those of them that the files no longer name
    nodes: Sequence[str] = ()  # those that the cluster still has, and that this run is to retire, by Slurm's names
    # The primary's files without those, if some must be drained first and so stay for now.
    final_files: Sequence[ManagedFile] = ()
    spool_dir: str = ""

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "final_files": [file.as_dict() for file in self.final_files]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Retiring":
        return cls(**data)._replace(final_files=[ManagedFile(**file) for file in data["final_files"]])


class Plan(NamedTuple):
    files: List[ManagedFile]
    known_hardware: str  # the text of that file
    warnings: List[str]
    release: str  # the one that the files are written for; empty where none is known
    allow: List[str]  # the entries of slurm_allow
    configless: bool
    accounts: Accounts
    left_out: LeftOut
    uid: int
    key_file: str  # on the control node; empty where the primary's key is the cluster's
    state_dir: str
    may_be_off: List[str]  # the addresses of controllers and databases that were not reached
    # By inventory name.
    packages: Dict[str, List[str]]
    unprepared: Dict[str, str]  # the hosts that lack a user, package, key or running service, with Slurm's names
    must_register: Dict[str, str]  # the nodes, with Slurm's names
    groups_of: Mapping[str, Sequence[str]] = {}  # each `group:NAME` that some file is for
    own_texts: Mapping[str, Mapping[str, str]] = {}  # by file, where a template gives the host another than `files`
    ssh_users: Mapping[str, Sequence[str]] = {}  # those who may always log in, for each node that restricts logins
    jwt_key: JwtKey = JwtKey()
    retiring: Retiring = Retiring()
    # Of the primary.
    awaiting_packages: Sequence[str] = ()  # the keys of slurm.conf whose plugins it is yet to get
    primary_roles: Sequence[str] = ("primary",)  # with its groups
    config_dir: str = "/etc/slurm"
    changing_elsewhere: Sequence[str] = ()  # the files that it lacks, and that other hosts' daemons must read anew
    unreached: str = ""  # a hostlist of the inventory's nodes that are off or left out
    survey_key: str = ""  # for the checksums of secret files

    @property
    def primary_files(self) -> List[ManagedFile]:
        return files_for(self.files, self.primary_roles)

    @property
    def slurm_conf(self) -> str:
        """With the managed files that it includes."""
        return inlined(self.config_dir, texts_of(self.primary_files))

    def files_of(self, host: str, roles: Sequence[str]) -> List[ManagedFile]:
        own, files = self.own_texts.get(host, {}), files_for(self.files, [*roles, *self.groups_of.get(host, ())])
        return [file._replace(text=own[file.name]) if file.name in own else file for file in files]

    def for_primary(self) -> "Plan":
        """Without the other hosts' files."""
        return self._replace(files=self.primary_files, groups_of={}, own_texts={}, ssh_users={})

    def as_dict(self) -> Dict[str, object]:
        return {
            **self._asdict(),
            "files": [file.as_dict() for file in self.files],
            "accounts": self.accounts._asdict(),
            "left_out": self.left_out._asdict(),
            "jwt_key": self.jwt_key._asdict(),
            "retiring": self.retiring.as_dict(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Plan":
        return cls(**data)._replace(
            files=[ManagedFile(**file) for file in data["files"]],
            accounts=Accounts(**data["accounts"]),
            left_out=LeftOut(**data["left_out"]),
            jwt_key=JwtKey(**data["jwt_key"]),
            retiring=Retiring.from_dict(data["retiring"]),
        )
