"""Submitting the test jobs, following them, and making sure that none outlives the test."""

import contextlib
import os
import re
import shlex
import time
import uuid
from typing import Dict, Iterator, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ClusterError, CommandError, ParseError
from ..._hostlist import expand
from ..._runner import Runner
from ..gres import gpus_in_gres
from .cases import Case

RUN_SECONDS = 120
_ACTIVE = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "STOPPED", "SIGNALING", "STAGE_OUT")


class SubmittedJob(NamedTuple):
    """A job as the controller has it."""

    id: str
    state: str = "PENDING"
    reason: str = "None"
    batch_host: str = ""
    nodes: Tuple[str, ...] = ()
    cpus: int = 0
    gpus: Optional[int] = None

    @property
    def ended(self) -> bool:
        return self.state not in _ACTIVE


class SubmittedJobs:
    """All carry one name that no other job has, so that they can be cancelled without knowing their ids."""

    def __init__(self, runner: Runner, options: Sequence[str], bin_dir: Optional[str]) -> None:
        self._runner, self._options, self._bin_dir = runner, options, bin_dir
        self.name = f"hpcops-verify-{uuid.uuid4().hex[:12]}"

    def submit(self, case: Case, queue_seconds: int) -> SubmittedJob:
        script = ["#!/bin/sh", *([f"PATH=$PATH:{shlex.quote(self._bin_dir)}"] if self._bin_dir else [])]
        script.append("sleep 1" if case.step is None else " ".join(["srun", *case.step, "sleep", "1"]))
        argv = ["sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", "--no-requeue"]
        # With a deadline, Slurm itself drops a waiting job if this host dies.
        argv += [f"--time={RUN_SECONDS // 60}", f"--deadline=now+{queue_seconds + 2 * RUN_SECONDS}"]
        argv += [*self._options, *case.options, f"--job-name={self.name}"]
        result = self._runner.attempt(argv, stdin="\n".join(script) + "\n")
        if result.rc:
            cause = " ".join(result.stderr.replace("sbatch: error: ", "").split())
            raise RejectedError(f"sbatch refused it: {cause[-300:]}")
        # A site's wrapper may print more.
        job = re.search(r"^([0-9]+)(;\S+)?$", result.stdout, re.MULTILINE)
        if not job:
            raise ParseError(f"sbatch printed no job id. It printed: {result.stdout[:200]!r}")
        return SubmittedJob(job.group(1))

    def refresh(self, jobs: Dict[str, SubmittedJob]) -> None:
        argv = ["squeue", "--all", "--local", "--noheader", "--states=all"]
        argv += [f"--name={self.name}", "--format=%i|%T|%B|%N|%C|%r"]
        lines = {line.partition("|")[0]: line.split("|", 5) for line in self._runner.run(argv).splitlines()}
        for job in [job for job in jobs.values() if not job.ended]:
            if job.id not in lines:
                # MinJobAge has passed.
                jobs[job.id] = job._replace(state="GONE")
                continue
            _, state, batch_host, nodes, cpus, reason = lines[job.id]
            gpus = self._gpus(job.id) if nodes and job.gpus is None else job.gpus
            jobs[job.id] = SubmittedJob(job.id, state, reason, batch_host, tuple(expand(nodes)), int(cpus), gpus)

    def cancel(self, *filters: str) -> None:
        # scancel has no --local, and its --clusters needs slurmdbd. In a federation, the name keeps it to these jobs.
        self._runner.run(["scancel", "--quiet", f"--name={self.name}", *filters])

    @contextlib.contextmanager
    def cancelled_at_exit(self) -> Iterator[None]:
        """A second process waits for this one to end, since no handler runs after SIGKILL."""
        waiting, alive = os.pipe()
        guard = os.fork()
        if not guard:
            os.close(alive)
            self._guard(waiting)
        os.close(waiting)
        try:
            yield
        finally:
            try:
                self.cancel()
            except CommandError as error:
                raise CommandError(f"Test jobs may be left. Run `scancel --name={self.name}`. {error}") from error
            finally:
                os.write(alive, b".")
                os.close(alive)
                os.waitpid(guard, 0)

    def _guard(self, waiting: int) -> None:
        try:
            os.setsid()
            # Ansible waits until the module's output is closed.
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nowhere, descriptor)
            if not os.read(waiting, 1):
                # The second time is for a job that sbatch was still submitting.
                for delay in (0, 5):
                    time.sleep(delay)
                    with contextlib.suppress(ClusterError):
                        self.cancel()
        finally:
            os._exit(0)

    def _gpus(self, job: str) -> int:
        """The controller's own count, which does not depend on AccountingStorageTRES."""
        text = self._runner.run(["scontrol", "--local", "--details", "show", "job", job])
        match = re.search(r"\sJOB_GRES=(\S*)", text)
        return sum(gpus_in_gres(match.group(1)).values()) if match else 0


class RejectedError(ClusterError):
    """sbatch did not take a job."""
