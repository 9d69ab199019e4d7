import os

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.folders import folder_changes
from tests.support.needs import skip_unless_ci


def test_only_an_empty_root_owned_folder_is_given_to_the_daemons_user(tmp_path):
    if os.geteuid():
        skip_unless_ci("changing a folder's owner needs root")
    folders = {name: tmp_path / name for name in ("packaged", "mounted", "used", "open")}
    for path in folders.values():
        path.mkdir(0o755)
    (folders["mounted"] / "lost+found").mkdir()
    (folders["used"] / "syslog").touch()
    folders["open"].chmod(0o1777)
    for change in folder_changes([str(path) for path in folders.values()], "daemon"):
        change.apply()
    assert [path.owner() for path in folders.values()] == ["daemon", "daemon", "root", "root"]
