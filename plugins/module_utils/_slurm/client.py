"""A client for slurmctld and slurmdbd that returns typed records."""

import os
import re
import tempfile
from typing import Dict, List, NamedTuple, Sequence, Tuple, Union

from .._errors import CommandError, ParseError
from .._hostlist import fold
from .._runner import Runner
from .job_requests import JobRequest, read_job_requests
from .jobs import Job, read_jobs
from .licenses import License, read_licenses, read_pending_licenses
from .nodes import Node, read_nodes
from .partitions import Partition, read_partitions
from .settings import Release, Settings, parse_release, read_settings
from .situation import Situation, read_situation

# Linux limits one argument to 128 KiB.
_MAX_HOSTLIST = 100_000
_SAVE_TRIGGERS = {
    # No job has this id, because job ids wrap around before they reach it.
    "job_state": ("scontrol", "requeue", "67108863"),
    "node_state": ("scontrol", "update", "NodeName=hpcops-no-such-node", "Comment=save"),
}


class DatabaseCommand(NamedTuple):
    """One change to the database, which is one transaction. Conditions and values are `Key=value` words."""

    action: str  # add, modify or delete
    entity: str  # cluster, qos, account, user or coordinator
    where: Tuple[str, ...] = ()
    values: Tuple[str, ...] = ()

    def words(self) -> List[str]:
        where = ["where", *self.where] if self.where else []
        return [self.action, self.entity, *where, *(["set"] if self.action == "modify" else []), *self.values]


# A text is a file for `sacctmgr load`.
DatabaseUpdate = Sequence[Union[DatabaseCommand, str]]


class SlurmClient:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def using(self, slurm_conf: str) -> "SlurmClient":
        """Return a client that finds the daemons through this slurm.conf."""
        return SlurmClient(self.runner.with_env(SLURM_CONF=slurm_conf))

    def controllers_up(self) -> List[bool]:
        """Return whether each controller answers, the primary first. The list is empty if slurm.conf is unreadable."""
        lines = self.runner.attempt(["scontrol", "ping"]).stdout.splitlines()
        return [line.endswith(" is UP") for line in lines if line.startswith("Slurmctld")]

    def primary_is_up(self) -> bool:
        """An answer from a backup controller does not count."""
        return self.controllers_up()[:1] == [True]

    def settings(self) -> Settings:
        return read_settings(self.runner)

    def nodes(self) -> List[Node]:
        return read_nodes(self.runner)

    def partitions(self) -> List[Partition]:
        return read_partitions(self.runner)

    def jobs(self) -> List[Job]:
        return read_jobs(self.runner)

    def job_requests(self) -> List[JobRequest]:
        return read_job_requests(self.runner)

    def situation(self) -> Situation:
        return read_situation(self.runner)

    def licenses(self) -> List[License]:
        return read_licenses(self.runner)

    def pending_licenses(self) -> Dict[str, str]:
        return read_pending_licenses(self.runner)

    def ask_to_save(self, state_file: str) -> None:
        """Trigger a state save. Slurm has no command for this, but saves after an update request, even a failed one."""
        self.runner.attempt(_SAVE_TRIGGERS[state_file])

    def reconfigure(self) -> None:
        self.runner.run(["scontrol", "reconfigure"])

    def set_partition_state(self, name: str, state: str) -> None:
        self.runner.run(["scontrol", "update", f"PartitionName={name}", f"State={state}"])

    def drain(self, names: Sequence[str], reason: str) -> None:
        # scontrol strips one pair of quotes from a reason.
        self.update_nodes(names, "State=DRAIN", f'Reason="{reason}"')

    def down(self, names: Sequence[str], reason: str) -> None:
        self.update_nodes(names, "State=DOWN", f'Reason="{reason}"')

    def resume(self, nodes: Sequence[Node]) -> None:
        # RESUME would also cancel a requested reboot or power-down, so use UNDRAIN wherever it is enough.
        only_drained = {node.name for node in nodes if node.state != "down" and "FAIL" not in node.flags}
        others = [node.name for node in nodes if node.name not in only_drained]
        # 24.11 keeps the reason of a resumed node, including our signature. It ignores an empty reason, so set a space.
        self.update_nodes(sorted(only_drained), "State=UNDRAIN", 'Reason=" "')
        self.update_nodes(others, "State=RESUME", 'Reason=" "')

    def accounting_backlog(self) -> int:
        """Return the number of messages that slurmctld has not yet sent to slurmdbd, or 0 if it does not say."""
        try:
            queued = re.search(r"DBD Agent queue size: *(\d+)", self.runner.run(["sdiag"]))
        except CommandError:
            return 0
        return int(queued.group(1)) if queued else 0

    def has_database(self) -> bool:
        """Whether this host's Slurm is set up for slurmdbd. The controller is not asked."""
        if self.runner.find("sacctmgr") is None:
            return False
        result = self.runner.attempt(["sacctmgr", "--noheader", "show", "tres"])
        return not (result.rc and "not running a supported accounting_storage plugin" in result.stderr)

    def sacctmgr_release(self) -> Release:
        return parse_release(self.sacctmgr("--version"))

    def change_database(self, command: DatabaseCommand) -> None:
        self.sacctmgr("--immediate", *command.words())

    def update_database(self, update: DatabaseUpdate) -> None:
        for step in update:
            if isinstance(step, str):
                self.load_associations(step)
            else:
                self.change_database(step)

    def load_associations(self, text: str) -> None:
        """Load `text`, which is in the format of `sacctmgr dump`."""
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="sacctmgr-", suffix=".cfg") as file:
            file.write(text)
            file.flush()
            self.sacctmgr("--immediate", "load", f"file={file.name}")

    def sacctmgr(self, *words: str) -> str:
        # The database stores UTF-8, whatever Python's locale is.
        return self.runner.run(["sacctmgr", *(os.fsdecode(word.encode()) for word in words)])

    def show(self, what: Sequence[str], columns: Sequence[str]) -> List[List[str]]:
        """Return the rows of `sacctmgr show`. Only the last column may contain the separator or span several lines."""
        try:
            output = self.sacctmgr("--noheader", "--parsable2", "show", *what, f"format={','.join(columns)}")
        except CommandError as error:
            raise type(error)(f"Slurm's database cannot be read. Check that slurmdbd runs. {error}") from error
        rows: List[List[str]] = []
        for line in output.split("\n")[:-1]:
            cells = line.split("|", len(columns) - 1)
            if len(cells) == len(columns):
                rows.append(cells)
            elif rows and columns[-1] in ("Description", "Organization"):
                rows[-1][-1] += f"\n{line}"
            else:
                raise ParseError(f"`sacctmgr show {what[0]}` printed a line that cannot be read: {line[:300]!r}")
        return rows

    def update_nodes(self, names: Sequence[str], *settings: str) -> None:
        hostlist = fold(names)
        if len(hostlist) > _MAX_HOSTLIST and len(names) > 1:
            self.update_nodes(names[: len(names) // 2], *settings)
            self.update_nodes(names[len(names) // 2 :], *settings)
        elif names:
            self.runner.run(["scontrol", "update", f"NodeName={hostlist}", *settings])
