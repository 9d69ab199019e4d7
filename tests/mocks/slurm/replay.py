"""Slurm's commands, replayed from `captures`. Arguments that were not recorded are rejected.

Every time is moved forward so that the recording has just ended, and sacct gives the rows that are asked for.
"""

import calendar
import json
import re
import sys
import time
from pathlib import Path

CAPTURES = Path(__file__).with_name("captures")
# The parts of a command that differ from one run to the next.
MARK = re.compile(r"@[0-9a-f]{12}@")
TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
RECORDED_MARK = "@000000000000@"
_ISO = "%Y-%m-%dT%H:%M:%S"
_SPAN = 60 * 86400


def key(argv):
    return [_DAY.sub("DAY", TIME.sub("TIME", MARK.sub(RECORDED_MARK, word))) for word in argv]


def replay(argv):
    if argv[1:] == ["--version"]:
        return "slurm-wlm 24.11.5\n"
    index = json.loads((CAPTURES / "index.json").read_text(encoding="utf-8"))
    name = next((name for name, recorded in index["commands"].items() if _whole(recorded) == _whole(key(argv))), None)
    if name is None:
        sys.exit(f"{argv[0]}: the recording has no answer to {argv[1:]}")
    recorded, now = index["time"], int(time.time())
    if argv[0] == "sreport" and "cluster" not in argv:
        return "".join(_utilization((CAPTURES / name).read_text(encoding="utf-8"), _runs(index, now), now))

    text = _moved(name, recorded, now)
    if argv[1:] == ["show", "config"]:
        # The collection reads some of these files, and this machine may have a Slurm of its own at the same paths.
        text = re.sub(r"= /(?=(etc|run|var)/)", "= /nonexistent/", text)
    for mark in MARK.findall(" ".join(argv))[:1]:
        text = text.replace(RECORDED_MARK, mark)
    return "".join(_selected(text, argv)) if any(word.startswith("--delimiter") for word in argv) else text


def _moved(name, recorded, now):
    def moved(match):
        instant = int(match.group())
        return str(instant + now - recorded if abs(instant - recorded) < _SPAN else instant)

    return re.sub(r"(?<![0-9])[0-9]{10}(?![0-9])", moved, (CAPTURES / name).read_text(encoding="utf-8"))


def _runs(index, now):
    """Return the start, the end and the CPUs of each recorded run."""
    name, argv = next(item for item in index["commands"].items() if item[1][-1].startswith("--format=JobID,"))
    columns = argv[-1].partition("=")[2].split(",")
    lines = _moved(name, index["time"], now).splitlines()
    rows = (dict(zip(columns, line.split(RECORDED_MARK), strict=True)) for line in lines)
    return [
        (
            int(row["Start"]),
            int(row["End"].replace("Unknown", str(now))),
            int(re.search(r"cpu=(\d+)", row["AllocTRES"])[1]),
        )
        for row in rows
        if "." not in row["JobID"] and row["Start"].isdigit()
    ]


def _utilization(capture, runs, now):
    """For each question on the input, the sum of the recorded hours that lie in it once they are moved.

    The hours move by whole hours and the jobs by seconds, so the allocated CPU time is taken from the jobs.
    """
    hours = {
        (now // 3600 - back) * 3600: [line.split("|") for line in answer.splitlines() if "|" in line]
        for back, answer in enumerate(reversed(capture.split("sreport: ")[1:-1]), 1)
    }
    for question in sys.stdin:
        since, until = (int(time.mktime(time.strptime(text, _ISO))) for text in TIME.findall(question))
        sums = {}
        for tres, *seconds in (row for start, rows in hours.items() if since <= start < until for row in rows):
            sums[tres] = [total + int(more) for total, more in zip(sums.get(tres, [0] * 5), seconds, strict=True)]
        if "cpu" in sums:
            allocated = sum(cpus * max(0, min(end, until) - max(start, since)) for start, end, cpus in runs)
            sums["cpu"] = [allocated, *sums["cpu"][1:4], max(0, sums["cpu"][4] + sums["cpu"][0] - allocated)]
        yield f"Cluster Utilization {since} - {until - 1}\n"
        yield from ("|".join(map(str, [tres, *seconds])) + "\n" for tres, seconds in sums.items())


def _whole(argv):
    """Without what picks some of sacct's rows, or asks for deleted accounts, of which the recording has none."""
    ignored = ("--starttime", "--endtime", "--jobs", "--state") if argv[0] == "sacct" else ("withdeleted",)
    return [word for word in argv if not word.startswith(ignored)]


def _selected(text, argv):
    options = dict(word.partition("=")[::2] for word in argv)
    since, until = (
        calendar.timegm(time.strptime(options[name], _ISO)) if name in options else default
        for name, default in (("--starttime", 0), ("--endtime", 1 << 62))
    )
    wanted = False
    for line in text.splitlines(keepends=True):
        row = dict(zip(options["--format"].split(","), line.split(options["--delimiter"]), strict=True))
        if "." not in row.get("JobID", ""):
            wanted = int(row["Submit"]) < until and not (row["End"].isdigit() and int(row["End"]) < since)
            wanted = wanted and row["JobIDRaw"] in options.get("--jobs", row["JobIDRaw"]).split(",")
        if wanted:
            yield line


if __name__ == "__main__":
    sys.stdout.buffer.write(replay(sys.argv[1:]).encode())
