"""The last backup's age, and usage counters that were lost."""

from collections.abc import Iterator, Mapping

from .. import words
from ..schema.document import Backup, ClusterReport, Finding
from ..section import Metric, Section, finding
from ..table import Column, Table

# One nightly backup may fail or be late.
_OLD_SECONDS = 2 * 86400


def _backup_of(cluster: ClusterReport) -> Backup:
    return cluster.get("backup") or Backup(last=None, counters=None, unread={})


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    backup = _backup_of(cluster)
    if (last := backup["last"]) and last["age_seconds"] > _OLD_SECONDS:
        title = f"The last backup is {words.duration(last['age_seconds'])} old"
        yield finding("warning", title, f"It is {last['place']}. Run backup.yml, and check its schedule.", "backup")
    if cluster.get("backup") and not (last or "last" in backup["unread"]):
        advice = "backup.yml has not run on this cluster. Run it every night, unless something else makes backups."
        yield finding("info", "No backup is known", advice)
    if "last" in backup["unread"]:
        yield finding("warning", "The last backup's age is not known", backup["unread"]["last"])
    if "counters" in backup["unread"]:
        yield finding("warning", "Slurm's usage counters were not checked", backup["unread"]["counters"])
    if (counters := backup["counters"]) and counters["is_far_below"]:
        counted, recorded = (words.hours(counters[key] / 60) for key in ("counted_minutes", "recorded_minutes"))
        created = counters["state_created"]
        is_old = created is not None and created < counters["since"]
        cause = "The state folder is older than that, so somebody may have set RawUsage=0."
        if not is_old:
            made = f"The state folder was made on {words.moment(created)}. " if created else ""
            cause = f"{made}If it was lost, restore.yml brings the counters back."
        yield finding(
            "info" if is_old else "critical" if cluster["budgets"] else "warning",
            "Slurm's usage counters are far below the database",
            f"slurmctld counts {counted} CPU-hours, and the database has {recorded} since "
            f"{words.moment(counters['since'])}. Budgets and fair share see too little. {cause}",
        )


def _blocks(cluster: ClusterReport) -> Iterator[Table]:
    columns: list[Column[Mapping[str, object]]] = [
        Column("Age", "duration", "age_seconds"),
        Column("Taken", "moment", "time"),
        Column("Where", "long", "place"),
    ]
    if last := _backup_of(cluster)["last"]:
        yield Table("backup", "Last backup", columns, [last], in_terminal=True)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    backup = _backup_of(cluster)
    if last := backup["last"]:
        yield Metric("backup_timestamp_seconds", "When the last backup was taken.", [({}, last["time"])])
    if counters := backup["counters"]:
        low = int(counters["is_far_below"])
        yield Metric("usage_counters_low", "1 while Slurm's usage counters are far below the database.", [({}, low)])


SECTION = Section(findings=_findings, blocks=_blocks, metrics=_metrics)
