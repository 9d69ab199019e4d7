"""What is asked of slurmctld and slurmdbd, and told to them, as typed records."""

import os
from typing import List, Sequence

from .._errors import CommandError, ParseError
from .._runner import Runner
from .jobs import Job, read_jobs
from .nodes import Node, read_nodes
from .partitions import Partition, read_partitions
from .settings import Settings, read_settings


class SlurmClient:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def using(self, slurm_conf: str) -> "SlurmClient":
        """A client that finds the daemons through the file at this path."""
        return SlurmClient(self.runner.with_env(SLURM_CONF=slurm_conf))

    def controllers_up(self) -> List[bool]:
        """Whether each controller answers, the primary first. Empty where slurm.conf cannot be read."""
        lines = self.runner.attempt(["scontrol", "ping"]).stdout.splitlines()
        return [line.endswith(" is UP") for line in lines if line.startswith("Slurmctld")]

    def settings(self) -> Settings:
        return read_settings(self.runner)

    def nodes(self) -> List[Node]:
        return read_nodes(self.runner)

    def partitions(self) -> List[Partition]:
        return read_partitions(self.runner)

    def jobs(self) -> List[Job]:
        return read_jobs(self.runner)

    def reconfigure(self) -> None:
        self.runner.run(["scontrol", "reconfigure"])

    def set_partition_state(self, name: str, state: str) -> None:
        self.runner.run(["scontrol", "update", f"PartitionName={name}", f"State={state}"])

    def sacctmgr(self, *words: str) -> str:
        # The database holds UTF-8, whatever Python takes the locale to be.
        return self.runner.run(["sacctmgr", *(os.fsdecode(word.encode()) for word in words)])

    def show(self, what: Sequence[str], columns: Sequence[str]) -> List[List[str]]:
        """Rows of `sacctmgr show`. Only the last column may hold the separator, or go on over several lines."""
        try:
            output = self.sacctmgr("--noheader", "--parsable2", "show", *what, f"format={','.join(columns)}")
        except CommandError as error:
            raise type(error)(f"Slurm's database cannot be read. Check that slurmdbd runs. {error}") from error
        rows: List[List[str]] = []
        for line in output.split("\n")[:-1]:
            cells = line.split("|", len(columns) - 1)
            if len(cells) == len(columns):
                rows.append(cells)
            elif rows and columns[-1] == "Description":
                rows[-1][-1] += f" {line}"
            else:
                raise ParseError(f"`sacctmgr show {what[0]}` printed a line that cannot be read: {line[:300]!r}")
        return rows
