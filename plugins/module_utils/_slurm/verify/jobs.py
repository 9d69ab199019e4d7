"""Submits the test jobs, tracks them, and makes sure that no job outlives the test."""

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
    """A test job as the controller reports it."""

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
    """The test jobs. They share a unique name, so that they can be cancelled without knowing their ids."""

    def __init__(self, runner: Runner, options: Sequence[str], bin_dir: Optional[str]) -> None:
        self._runner, self._options, self._bin_dir = runner, options, bin_dir
        self.name = f"hpcops-verify-{uuid.uuid4().hex[:12]}"

    def submit(self, case: Case, queue_seconds: int) -> SubmittedJob:
        script = ["#!/bin/sh", *([f"PATH=$PATH:{shlex.quote(self._bin_dir)}"] if self._bin_dir else [])]
        script.append("sleep 1" if case.step is None else " ".join(["srun", *case.step, "sleep", "1"]))
        argv = ["sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", "--no-requeue"]
        # With a deadline, Slurm itself removes a pending job if this host dies.
        argv += [f"--time={RUN_SECONDS // 60}", f"--deadline=now+{queue_seconds + 2 * RUN_SECONDS}"]
        argv += [*self._options, *case.options, f"--job-name={self.name}"]
        result = self._runner.attempt(argv, stdin="\n".join(script) + "\n")
        if result.rc:
            cause = " ".join(result.stderr.replace("sbatch: error: ", "").split())
            raise RejectedError(f"sbatch rejected the job: {cause[-300:]}")
        # A site's sbatch wrapper may print other lines too.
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
        # scancel has no --local, and --clusters needs slurmdbd. In a federation, the unique name protects other jobs.
        self._runner.run(["scancel", "--quiet", f"--name={self.name}", *filters])

    @contextlib.contextmanager
    def cancelled_at_exit(self) -> Iterator[None]:
        """Cancel the jobs on exit. No handler runs after SIGKILL, so a guard process watches this process too."""
        read_end, write_end = os.pipe()
        guard = os.fork()
        if not guard:
            os.close(write_end)
            self._guard(read_end)
        os.close(read_end)
        try:
            yield
        finally:
            try:
                self.cancel()
            except CommandError as error:
                raise CommandError(f"Test jobs may remain. Run `scancel --name={self.name}`. {error}") from error
            finally:
                os.write(write_end, b".")
                os.close(write_end)
                os.waitpid(guard, 0)

    def _guard(self, read_end: int) -> None:
        try:
            os.setsid()
            # Ansible waits until the module's output is closed.
            devnull = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(devnull, descriptor)
            if not os.read(read_end, 1):
                # The second attempt catches a job that sbatch was still submitting.
                for delay in (0, 5):
                    time.sleep(delay)
                    with contextlib.suppress(ClusterError):
                        self.cancel()
        finally:
            os._exit(0)

    def _gpus(self, job: str) -> int:
        """Return the controller's GPU count for the job, which does not depend on AccountingStorageTRES."""
        text = self._runner.run(["scontrol", "--local", "--details", "show", "job", job])
        match = re.search(r"\sJOB_GRES=(\S*)", text)
        return sum(gpus_in_gres(match.group(1)).values()) if match else 0


class RejectedError(ClusterError):
    """sbatch rejected a job."""
