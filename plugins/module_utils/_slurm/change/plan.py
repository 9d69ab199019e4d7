"""The plan for a run. The control node makes it once from the inventory and the survey, and every step uses it."""

from typing import List, Mapping, NamedTuple, Sequence

from ..client import DatabaseUpdate
from ..conf.includes import inlined
from ..host.managed_file import ManagedFile, files_for, texts_of


class Accounts(NamedTuple):
    """What will exist in slurmdbd by the time the files go live."""

    qos: List[str]
    users: List[str]  # each as `user:account`


class QosPreemption(NamedTuple):
    victims: Sequence[str] = ()  # the QOS that this QOS may preempt
    mode: str = ""  # how this QOS is preempted; empty for the cluster's PreemptMode


class AccountChanges(NamedTuple):
    """What the run will change in the database. The rehearsal applies it to a private copy."""

    update: DatabaseUpdate = ()
    checksum: str = ""  # of the update without the budgets, whose limits may follow the prices of the day
    affects_jobs: bool = False  # False if the update only adds to the database
    reorders_queue: bool = False
    preemption: Sequence[Mapping[str, QosPreemption]] = ({}, {})  # by QOS, before and after the update
    refusals: Sequence[str] = ()  # the harm that no rehearsal can see
    refusals_without_rehearsal: Sequence[str] = ()  # the harm that our own comparison finds in place of a rehearsal


class LeftOut(NamedTuple):
    """The hosts that --limit excludes."""

    primary: bool
    hosts: str  # a hostlist of inventory names
    nodes: str  # a hostlist of Slurm's names
    controllers: List[str]


class JwtKey(NamedTuple):
    """How the JWT key reaches the hosts that lack it. Without `holder` and `file`, a new key is created."""

    lacking: Mapping[str, Sequence[str]] = {}  # the paths, by inventory name
    holder: str = ""  # the inventory name of a host that has the key
    path: str = ""  # the path of the key on `holder`
    file: str = ""  # the managed file that holds the key, if slurm_files provides it
    owner: str = "root"


class Retiring(NamedTuple):
    hosts: Sequence[str] = ()  # all of slurm_retired, by inventory name
    leaving: Sequence[str] = ()  # the retired hosts that the files no longer name
    nodes: Sequence[str] = ()  # the Slurm names of the existing nodes that this run retires
    # The primary's files without `nodes`. Set only if some nodes must stay until they are drained.
    final_files: Sequence[ManagedFile] = ()
    spool_dir: str = ""


class Plan(NamedTuple):
    files: List[ManagedFile]
    known_hardware: str = ""  # the text of hpcops-hardware.json
    warnings: Sequence[str] = ()
    release: str = ""  # the release that the files are written for; empty if unknown
    allow: Sequence[str] = ()  # the entries of slurm_allow
    configless: bool = False
    accounts: Accounts = Accounts([], [])
    left_out: LeftOut = LeftOut(False, "", "", [])
    uid: int = 0
    key_file: str = ""  # on the control node; empty if the cluster uses the primary's munge key
    state_dir: str = ""
    may_be_off: List[str] = []  # noqa: RUF012  # the addresses of controllers and databases that were not reached
    # By inventory name.
    packages: Mapping[str, List[str]] = {}
    unprepared: Mapping[
        str, str
    ] = {}  # the hosts that lack a user, package, key or running service, with Slurm's names
    must_register: Mapping[str, str] = {}  # the nodes, with Slurm's names
    groups_of: Mapping[str, Sequence[str]] = {}  # each `group:NAME` of the host that a file is assigned to
    own_texts: Mapping[str, Mapping[str, str]] = {}  # by file, the host's text if it differs from the text in `files`
    ssh_users: Mapping[str, Sequence[str]] = {}  # the users who may always log in, for each node that restricts logins
    jwt_key: JwtKey = JwtKey()
    retiring: Retiring = Retiring()
    # The next fields describe the primary controller.
    awaiting_packages: Sequence[str] = ()  # the slurm.conf keys whose plugins are not installed yet
    primary_roles: Sequence[str] = ("primary",)  # including its `group:NAME` entries
    config_dir: str = "/etc/slurm"
    changing_elsewhere: Sequence[str] = ()  # changed files that only the daemons of other hosts read
    unreached: str = ""  # a hostlist of the inventory's nodes that are off or left out
    slurmdbd_hosts: Sequence[str] = ()  # according to the identity that the hosts hold
    survey_key: str = ""  # for the checksums of secret files

    @property
    def primary_files(self) -> List[ManagedFile]:
        return files_for(self.files, self.primary_roles)

    @property
    def slurm_conf(self) -> str:
        """The text of slurm.conf, with the managed includes inlined."""
        return inlined(self.config_dir, texts_of(self.primary_files))

    def files_of(self, host: str, roles: Sequence[str]) -> List[ManagedFile]:
        own, files = self.own_texts.get(host, {}), files_for(self.files, [*roles, *self.groups_of.get(host, ())])
        return [file._replace(text=own[file.name]) if file.name in own else file for file in files]

    def for_primary(self) -> "Plan":
        """Return the plan without the files of the other hosts."""
        return self._replace(files=self.primary_files, groups_of={}, own_texts={}, ssh_users={})
