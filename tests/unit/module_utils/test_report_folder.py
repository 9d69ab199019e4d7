import json
import os

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._report_folder import Delivery, deliver, parse_mode

PLAIN = Delivery(None, False, "", None, ["report.html", "report.json"])
STATEMENT = "cluster,statement,since\n"


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize(
    ("umask", "mode", "files", "folders"),
    [(0o077, None, 0o600, 0o700), (0o022, None, 0o644, 0o755), (0o077, "640", 0o640, 0o750)],
)
def test_files_follow_the_umask_or_the_mode_even_if_they_exist(tmp_path, umask, mode, files, folders):
    (tmp_path / "report.html").touch(0o666)
    before = os.umask(umask)
    try:
        deliver(str(tmp_path), {"report.html": "", "statements/a.csv": ""}, PLAIN._replace(mode=parse_mode(mode)))
    finally:
        os.umask(before)

    modes = [(tmp_path / name).stat().st_mode & 0o777 for name in ("report.html", "statements/a.csv", "statements")]
    assert modes == [files, files, folders]


@pytest.mark.parametrize("mode", [640, "rw-r--r--", "0777", "0044", True])
def test_mode_that_makes_no_sense_is_refused(mode):
    with pytest.raises(InputError, match="report_mode"):
        parse_mode(mode)


@pytest.mark.parametrize(
    ("delivery", "left"),
    [
        (PLAIN, ["report.json", "statements/other", "statements/other/arts.csv"]),
        (PLAIN._replace(replaces_statements=True), ["report.json"]),
        (PLAIN._replace(branch=["physics"]), []),
    ],
)
def test_earlier_files_go_but_the_sites_own_stay(tmp_path, delivery, left):
    earlier = {"report.json": "{}", "statements/other/arts.csv": STATEMENT, "statements/own.csv": "a,b\n"}
    deliver(str(tmp_path), earlier, PLAIN)

    deliver(str(tmp_path), {"report.html": ""}, delivery)

    assert names_in(tmp_path) == sorted(["report.html", "statements", "statements/own.csv", *left])


def test_only_old_snapshots_are_removed(tmp_path):
    names = ["report-20250101T000000Z.json", "report-20250701T000000Z.json", "report-1.json", "notes.txt"]
    deliver(str(tmp_path), {f"snapshots/{name}": "{}" for name in names}, PLAIN)

    deliver(str(tmp_path), {}, PLAIN._replace(oldest_snapshot="snapshots/report-20250601T000000Z.json"))

    assert names_in(tmp_path / "snapshots") == sorted(names[1:])


def test_branch_is_not_written_beside_snapshots_of_other_accounts(tmp_path):
    deliver(str(tmp_path), {"snapshots/report-20250101T000000Z.json": json.dumps({"accounts": ["physics"]})}, PLAIN)

    with pytest.raises(InputError, match="snapshots that may show other accounts"):
        deliver(str(tmp_path), {"report.html": ""}, PLAIN._replace(branch=["arts"]))
    assert not (tmp_path / "report.html").exists()
    deliver(str(tmp_path), {"report.html": ""}, PLAIN._replace(branch=["physics"]))
