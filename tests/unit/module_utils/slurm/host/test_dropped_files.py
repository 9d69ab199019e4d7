import shutil

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.config_folder import ConfigFolder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.dropped_files import (
    dropped_files,
    remove_dropped,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile
from tests.support.paths import FIXTURES


def drop_all(path, host="n1"):
    folder = ConfigFolder(str(path), host)
    remove_dropped(folder, dropped_files(folder, []))


def test_original_of_a_file_outside_the_folder_is_restored(tmp_path):
    limits = tmp_path / "limits.conf"
    limits.write_text("the system's")
    limits.chmod(0o440)
    for text in ("ours", "ours again"):
        ConfigFolder(str(tmp_path / "etc"), "n1").write([ManagedFile(str(limits), text, 0o644)])
    drop_all(tmp_path / "etc")
    assert (limits.read_text(), limits.stat().st_mode & 0o777) == ("the system's", 0o440)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["etc", "limits.conf"]


def test_identity_outlives_a_plan_without_it(tmp_path):
    ConfigFolder(str(tmp_path), "n1").write([ManagedFile(".hpcops-identity.json", "{}"), ManagedFile("other", "")])
    drop_all(tmp_path)
    assert ((tmp_path / ".hpcops-identity.json").exists(), (tmp_path / "other").exists()) == (True, False)


def test_in_a_shared_folder_only_the_host_that_wrote_a_file_removes_it(tmp_path):
    for host in ("n1", "n2"):
        ConfigFolder(str(tmp_path), host).write([ManagedFile("a/b", "text")])
    drop_all(tmp_path, "head")
    drop_all(tmp_path, "n2")
    assert (tmp_path / "a/b").exists()
    drop_all(tmp_path, "n1")
    assert not (tmp_path / "a").exists()


def test_file_that_the_site_writes_after_we_have_removed_it_stays(tmp_path):
    ConfigFolder(str(tmp_path), "n1").write([ManagedFile("a", "text")])
    drop_all(tmp_path)
    (tmp_path / "a").write_text("text")
    drop_all(tmp_path)
    assert (tmp_path / "a").exists()


def test_stored_records_decide_what_is_removed_and_when(tmp_path):
    shutil.copy(FIXTURES / "formats/host-files-1.json", tmp_path / ".hpcops-files-n1.json")
    for name in ("found", "prolog.sh", "topology.conf"):
        (tmp_path / name).write_text(f"{name}\n")
    dropped = dropped_files(ConfigFolder(str(tmp_path), "n1"), [])
    assert [(item.file.name, item.wanted, item.goes_with_the_change) for item in dropped] == [
        ("found", "found\n", False),
        ("prolog.sh", None, False),
        ("topology.conf", None, True),
    ]
