"""The lines of mountinfo have the form of proc(5)."""

import os

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.config_folder import ConfigFolder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.mounts import Mounts
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.retire import remains
from tests.support.planning import MANAGED

ROOT = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"


@pytest.mark.parametrize(
    ("mount", "exports", "expected"),
    [
        ("", "", ""),
        ("30 22 8:2 / /a\\040b rw - xfs /dev/sda2 rw", "", ""),
        ("30 22 0:3 /@a /a\\040b rw - btrfs /dev/sda2 rw,subvolid=5,subvol=/@a", "", ""),
        ("30 22 0:4 / /a rw - nfs4 head:/a rw", "/a\t*(rw)\n", ""),
        ("30 22 0:4 / /a\\040b rw shared:2 - nfs4 head:/a rw", "", "is on the nfs4 mount /a b"),
        ("30 22 0:4 / / rw - nfs head:/image rw", "", "is on the nfs mount /"),
        ("30 22 8:1 /srv/key /a\\040b/key rw - ext4 /dev/sda1 rw", "", "is on the bind mount /a b/key"),
        ("", "/a\\040b\t10.0.0.0/8(ro)\n", "is in /a b, which this host exports"),
    ],
)
def test_only_a_file_on_a_local_disk_counts_as_not_shared(mount, exports, expected):
    assert Mounts(ROOT + mount, exports).how_shared("/a b/key") == expected


@pytest.fixture
def clear(tmp_path, monkeypatch):
    monkeypatch.setattr(remains, "FETCHED_FILES", str(tmp_path / "fetched"))

    def clear(mount=""):
        host = MANAGED._replace(config_dir=str(tmp_path / "slurm"))
        found = remains.file_clearing(host, Mounts(ROOT + mount, ""), [str(tmp_path / "key")], str(tmp_path / "spool"))
        for change in found.changes:
            change.apply()
        return found

    return clear


def files_under(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def test_keys_secrets_and_their_copies_are_removed_and_the_sites_files_stay(tmp_path, clear):
    (tmp_path / "spool/conf-cache").mkdir(parents=True)
    for name in ("key", "key.before-hpcops", "spool/conf-cache/acct_gather.conf", "replaced", "found"):
        (tmp_path / name).write_text("the site's")
    secrets = {"token": "hunter2", f"{tmp_path}/replaced": "hunter2", f"{tmp_path}/found": "the site's"}
    files = [ManagedFile(name, text, secret=True) for name, text in secrets.items()]
    ConfigFolder(str(tmp_path / "slurm"), MANAGED.name).write([*files, ManagedFile("plain", "plain")])
    (tmp_path / "slurm/token.edited-20260101T000000").write_text("hunter3")

    assert clear().kept == [f"{tmp_path}/found stays, since hpcops.cluster found it there, and did not write it."]
    assert files_under(tmp_path) == {"replaced": "the site's", "found": "the site's", "slurm/plain": "plain"}
    assert not clear().changes


def test_link_does_not_lead_to_the_removal_of_a_shared_key(tmp_path, clear):
    (tmp_path / "nfs").mkdir()
    (tmp_path / "nfs/key").write_text("key")
    (tmp_path / "key").symlink_to("nfs/key")
    assert clear(f"30 22 0:4 / {tmp_path}/nfs rw - nfs4 head:/a rw").kept
    assert (tmp_path / "key").read_text() == "key"


@pytest.mark.parametrize(
    "line", ["AuthAltParameters=jwt_key={}\n", '\ufeff authaltparameters = "jwks=/j,jwt_key={}" # ours\r\n']
)
def test_jwt_key_named_in_the_hosts_own_file_is_removed(tmp_path, clear, line):
    (tmp_path / "slurm").mkdir()
    for name in ("own.key", "other.key"):
        (tmp_path / name).write_text("key")
    text = line.format(tmp_path / "own.key") + f"#AuthAltParameters=jwt_key={tmp_path}/other.key\n"
    (tmp_path / "slurm/slurm.conf").write_text(text)
    clear()
    assert sorted(os.listdir(tmp_path)) == ["other.key", "slurm"]
