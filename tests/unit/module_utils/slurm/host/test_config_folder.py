import os
import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.config_folder import ConfigFolder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.files import HEADER
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile, texts_of
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.permissions import permission_changes
from tests.support.needs import skip_unless_ci
from tests.support.paths import FIXTURES

SCRIPT = ManagedFile("prolog.sh", "#!/bin/sh\n", 0o755)


def refusals(path, file):
    folder = ConfigFolder(str(path), "n1")
    return folder.adoption_refusals([file], folder.read([file.name]))


def test_file_without_a_header_is_ours_once_we_have_written_it_and_an_edit_is_kept(tmp_path):
    ConfigFolder(str(tmp_path), "n1").write([SCRIPT])
    later = SCRIPT._replace(text="#!/bin/bash\n")
    assert refusals(tmp_path, later) == []
    (tmp_path / "prolog.sh").write_text("#!/bin/sh\nedited\n")
    assert refusals(tmp_path, later) == []
    ConfigFolder(str(tmp_path), "n1").write([later])
    assert [path.read_text() for path in tmp_path.glob(".prolog.sh.edited-*")] == ["#!/bin/sh\nedited\n"]
    (tmp_path / "epilog.sh").write_text("#!/bin/sh\n")
    assert f"did not write {tmp_path}/epilog.sh" in refusals(tmp_path, later._replace(name="epilog.sh"))[0]


def test_file_with_our_header_is_ours_without_a_manifest(tmp_path):
    (tmp_path / "slurm.conf").write_text(f"{HEADER}\nedited\n")
    assert refusals(tmp_path, ManagedFile("slurm.conf", HEADER)) == []


def test_stored_manifest_identifies_the_managed_files(tmp_path):
    shutil.copy(FIXTURES / "formats/files-1.json", tmp_path / ".hpcops-files.json")
    (tmp_path / "prolog.sh").write_text("#!/bin/sh\n")
    assert refusals(tmp_path, SCRIPT._replace(text="new")) == []


@pytest.mark.parametrize(("text", "cause"), [("", "is damaged"), ('{"format_version": 2}', "from a later")])
def test_unreadable_manifest_is_reported(tmp_path, text, cause):
    (tmp_path / ".hpcops-files.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        ConfigFolder(str(tmp_path), "n1")


def test_each_foreign_file_is_backed_up_with_no_wider_permissions(tmp_path):
    for text, mode in (("first\n", 0o644), ("second\n", 0o640)):
        (tmp_path / "slurm.conf").write_text(text)
        (tmp_path / "slurm.conf").chmod(mode)
        ConfigFolder(str(tmp_path), "n1").write([ManagedFile("slurm.conf", HEADER)])
    copies = [(path.read_text(), path.stat().st_mode & 0o777) for path in sorted(tmp_path.glob("*before*"))]
    assert copies == [("first\n", 0o644), ("second\n", 0o600)]


def test_rewritten_file_keeps_its_owner_mode_and_attributes_and_gets_a_new_time(tmp_path):
    if os.geteuid():
        skip_unless_ci("changing a file's owner needs root")
    path = tmp_path / "gres.conf"
    path.write_text(HEADER)
    os.chown(path, 1, 2)
    path.chmod(0o640)
    # SELinux keeps its label in the same way.
    os.setxattr(path, "user.label", b"kept")
    os.utime(path, (0, 0))
    ConfigFolder(str(tmp_path), "n1").write([ManagedFile("gres.conf", f"{HEADER}\nnew\n")])
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1, 2, 0o640)
    assert os.getxattr(path, "user.label") == b"kept"
    assert status.st_mtime > 0


def test_configured_mode_is_restored(tmp_path):
    folder = ConfigFolder(str(tmp_path), "n1")
    folder.write([SCRIPT])
    assert permission_changes(folder.path, [SCRIPT]) == []
    (tmp_path / "prolog.sh").chmod(0o600)
    (change,) = permission_changes(folder.path, [SCRIPT])
    change.apply()
    assert os.access(tmp_path / "prolog.sh", os.X_OK)


def test_diff_hides_passwords_and_secret_files(tmp_path):
    files = [ManagedFile("f", "storagepass = new\nA=1\n"), ManagedFile("key", "hunter3", secret=True)]
    current = {"f": "StoragePass=old\n#StoragePass=older\n", "key": "hunter2"}
    shown, hidden = ConfigFolder(str(tmp_path), "n1").diff(texts_of(files), current, files)
    assert shown["before"] == "StoragePass=********\n#StoragePass=********\n"
    assert shown["after"] == "storagepass = ********\nA=1\n"
    assert "hunter" not in str(hidden)
    assert hidden["before"] != hidden["after"]


def test_diff_leaves_out_the_source_of_our_own_program_and_shows_the_sites(tmp_path):
    files = [ManagedFile("ours.py", f"{HEADER}\nimport os\n"), ManagedFile("theirs.py", "import os\n")]
    shown = ConfigFolder(str(tmp_path), "n1").diff(texts_of(files), dict.fromkeys(texts_of(files)), files)
    assert [entry["after"] for entry in shown] == ["(a new program of hpcops.cluster)\n", "import os\n"]
