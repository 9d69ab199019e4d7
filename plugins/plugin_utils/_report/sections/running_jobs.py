"""The running jobs, and those of them that have run for long."""

from collections.abc import Iterator, Mapping

from .. import words
from ..lookups import count_long_running_jobs, count_omitted
from ..schema import Cluster, Finding, RunningJob
from ..section import Section, Sheet, finding
from ..table import Column, Table

_CSV_COLUMNS = (
    *("id", "name", "user", "account", "partition", "qos", "hostlist", "nodes", "cpus", "memory_mb", "gpus"),
    *("start_time", "elapsed_seconds", "time_limit_seconds", "command", "work_dir", "output_file"),
)


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    slurm = cluster["slurm"]
    if slurm and (long := count_long_running_jobs(slurm)):
        title = f"{words.count(long, 'job')} running for over {slurm['long_running_days']:g} days"
        longest = (
            f"The longest is {job['id']} of {job['user']}, at {words.duration(job['elapsed_seconds'])}."
            for job in slurm["long_running_jobs"][:1]
        )
        yield finding("info", title, "".join(longest), "long")


def _blocks(cluster: Cluster) -> Iterator[Table]:
    slurm = cluster["slurm"]
    if not slurm:
        return
    columns: list[Column[RunningJob]] = [
        Column("Job", "text", "id"),
        Column("Name", "long", "name", _details),
        Column("User", "text", "user"),
        Column("Account", "text", "account"),
        Column("Partition", "text", "partition"),
        Column("Nodes", "count", "nodes"),
        Column("CPUs", "count", "cpus"),
        Column("GPUs", "count", "gpus"),
        Column("Elapsed", "duration", "elapsed_seconds"),
        Column("Limit", "duration", "time_limit_seconds"),
    ]
    long, running = slurm["long_running_jobs"], slurm["running_jobs"]
    title = f"Jobs running for over {slurm['long_running_days']:g} days"
    omitted = count_omitted(slurm, "long_running_jobs", len(long))
    yield Table("long", title, columns, long, omitted=omitted, in_terminal=True)
    yield Table("running", "Running jobs", columns, running, omitted=count_omitted(slurm, "running_jobs", len(running)))


def _details(job: RunningJob) -> dict[str, str | None]:
    return {
        "Nodes": job["hostlist"],
        "Command": job["command"],
        "Folder": job["work_dir"],
        "Output": job["output_file"],
    }


def _rows(cluster: Cluster) -> Iterator[Mapping[str, object]]:
    for job in cluster["slurm"]["running_jobs"] if cluster["slurm"] else ():
        yield {**job, "start_time": None if job["start_time"] is None else words.iso(job["start_time"])}


SECTION = Section(findings=_findings, blocks=_blocks, sheets=[Sheet("running_jobs.csv", _CSV_COLUMNS, _rows)])
