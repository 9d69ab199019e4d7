"""Each running job's command, folder and output file, which are too wide for a text table."""

import functools
from collections.abc import Iterator

from .. import words
from ..schema.document import ClusterReport
from ..schema.facts import RunningJob
from ..section import Section, TextForm, TextLines


def _blocks(cluster: ClusterReport) -> Iterator[TextLines]:
    if cluster["slurm"] and cluster["slurm"]["running_jobs"]:
        yield TextLines(functools.partial(_lines, cluster["slurm"]["running_jobs"]))


def _lines(jobs: list[RunningJob], form: TextForm) -> Iterator[str]:
    if form.brief:
        return
    yield from ("", "Where running jobs work")
    for job in jobs[: form.max_jobs]:
        yield f"  {job['id']} on {job['hostlist']}"
        for label, path in (("command", job["command"]), ("folder", job["work_dir"]), ("output", job["output_file"])):
            if path:
                yield f"    {label:<9}{words.visible(path)}"


SECTION = Section(blocks=_blocks)
