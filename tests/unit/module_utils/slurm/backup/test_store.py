import gzip
import io
import json
import os
import random
import shutil
import subprocess
import tarfile

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup import pieces, space
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.last import read_last
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.manifest import Part, read_manifest
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.store import Store
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.unfinished import read_journal
from tests.support.backups import released_manifest
from tests.support.paths import FIXTURES


def tar(name, kind=tarfile.REGTYPE, text=""):
    data, member = io.BytesIO(), tarfile.TarInfo(name)
    member.type, member.size = kind, len(text)
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def take(folder, day, cluster="lab", state=None, files=None, controller="ctl1", database=False, **fields):
    store, name = Store(str(folder), cluster, controller), f"{cluster}-202503{day:02}T000000Z"
    store.begin(name)
    files = files or tar("etc/slurm/slurm.conf", text=f"SlurmctldHost={controller}\n")
    archives = {"state.tar.gz": state or tar("job_state"), "controller.tar.gz": files}
    archives.update({"database.sql.gz": b"-- dump"} if database else {})
    parts = {
        key: Part(pieces.pack(store.partial(name), key, [data]), 0, ["/etc/slurm"]) for key, data in archives.items()
    }
    store.finish(name, released_manifest()._replace(cluster=cluster, parts=parts, **fields))
    return folder / name


def test_pieces_are_one_gzip_file_and_none_is_large(tmp_path):
    data = random.Random(1).randbytes(5 << 20)
    packed = pieces.pack(str(tmp_path), "x.gz", pieces.chunks_of(io.BytesIO(data)), piece_bytes=3 << 20)
    assert [piece.name for piece in packed] == ["x.gz.0000", "x.gz.0001", "x.gz.0002"][: len(packed)]
    assert (len(packed) > 1, max(piece.size for piece in packed) <= 3 << 20) == (True, True)
    assert subprocess.check_output("cat x.gz.* | gunzip", shell=True, cwd=tmp_path) == data
    assert pieces.reading(pieces.unpacked(str(tmp_path), packed)).read() == data
    assert subprocess.check_output(["sha256sum", tmp_path / "x.gz.0000"], text=True).split()[0] == packed[0].sha256


def test_packing_stops_before_the_disk_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "free_bytes", lambda _: 32 << 20)
    with pytest.raises(ClusterError, match="nearly full"):
        pieces.pack(str(tmp_path), "x.gz", [b"x"])


def test_needs_on_one_disk_add_up():
    def need(disk):
        return space.Need("ctl1", space.Disk("/a", disk, 100 << 20), 40 << 20, "set backup_dir")

    space.check_space([need("one"), need("other")])
    with pytest.raises(ClusterError, match=r"/a on ctl1 has 100.0 MiB free, and needs about 112.0 MiB"):
        space.check_space([need("one"), need("one")])


def flip(path):
    data = path.read_bytes()
    path.write_bytes(data[:20] + bytes([data[20] ^ 1]) + data[21:])


def edit(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("state.tar.gz.0000", flip, "has another checksum"),
        ("state.tar.gz.0000", lambda path: os.truncate(path, 10), "has 10 bytes of"),
        ("controller.tar.gz.0000", os.unlink, "is missing"),
        ("manifest.json", lambda path: os.truncate(path, 200), "is damaged"),
        ("manifest.json", edit('"24.11"', '"22.05"'), "its checksum does not match"),
        ("manifest.json", edit('"format_version": 1', '"format_version": 2'), "from a later hpcops.cluster"),
        ("manifest.json", lambda path: path.write_text("[]"), "is damaged"),
    ],
)
def test_damage_is_refused(tmp_path, name, damage, message):
    backup = take(tmp_path, 1)
    assert Store(str(tmp_path), "lab", "ctl1").verified(backup.name).release == "24.11"
    damage(backup / name)
    with pytest.raises(ClusterError, match=message):
        Store(str(tmp_path), "lab", "ctl1").verified(backup.name)


@pytest.mark.parametrize(
    "archive",
    [
        {"state": tar("../job_state")},
        {"state": tar("/etc/passwd")},
        {"state": tar("hash.1", tarfile.SYMTYPE)},
        {"state": tar("job_state", tarfile.LNKTYPE)},
        {"files": tar("etc/slurm/../passwd")},
        {"files": tar("etc/slurm-other/slurm.conf")},
        {"files": tar("etc/slurm/null", tarfile.CHRTYPE)},
    ],
)
def test_member_that_climbs_out_is_refused_despite_its_checksum(tmp_path, archive):
    with pytest.raises(ClusterError, match="No backup has that"):
        Store(str(tmp_path), "lab", "ctl1").verified(take(tmp_path, 1, **archive).name)


def test_latest_is_this_clusters_and_a_foreign_one_is_refused(tmp_path):
    store, own, foreign = Store(str(tmp_path), "lab", "ctl1"), take(tmp_path, 2), take(tmp_path, 3, "lab-2")
    take(tmp_path, 1)
    store.begin("lab-20250304T000000Z")
    assert {store.find(name) for name in ("latest", "Latest", own.name, f"{own.name}/", str(own))} == {own.name}
    with pytest.raises(ClusterError, match="is a backup of the cluster lab-2"):
        store.verified(store.find(foreign.name))
    for name in ("lab", f"/elsewhere/{own.name}", ".lab-20250304T000000Z.partial"):
        with pytest.raises(ClusterError, match="The newest are lab-20250302T000000Z, lab-20250301T000000Z"):
            store.find(name)


def test_pruning_takes_only_whole_backups_of_this_cluster(tmp_path):
    old, cut, kept, newest = (take(tmp_path, day) for day in (2, 3, 4, 5))
    new, foreign = take(tmp_path, 1), take(tmp_path, 1, "lab-2")
    os.truncate(cut / "state.tar.gz.0000", 1)
    renamed = shutil.copytree(old, tmp_path / "lab-before-the-upgrade")
    misnamed = shutil.copytree(foreign, tmp_path / "lab-20240101T000000Z")
    store = Store(str(tmp_path), "lab", "ctl1")
    assert store.prune(0, new.name) == []
    assert store.prune(3, new.name) == [old.name]
    assert set(tmp_path.iterdir()) == {cut, kept, newest, new, foreign, renamed, misnamed}


def test_cluster_with_the_same_name_and_folder_has_its_own_backups(tmp_path):
    production, staging = take(tmp_path, 1), [take(tmp_path, day, controller="stage") for day in (2, 3)]
    own, other = Store(str(tmp_path), "lab", "ctl1"), Store(str(tmp_path), "lab", "stage")
    own.begin("lab-20250304T000000Z")
    other.begin("lab-20250305T000000Z")
    assert os.path.isdir(own.partial("lab-20250304T000000Z"))
    assert other.prune(1, staging[1].name) == [staging[0].name]
    assert (own.find("latest"), other.find("latest")) == (production.name, staging[1].name)
    with pytest.raises(ClusterError, match="several clusters named lab"):
        Store(str(tmp_path), "lab", "spare").find("latest")


def test_identity_outranks_the_controllers_name(tmp_path):
    def with_id(day, text):
        identity = {"format_version": 1, "id": text, "name": "lab", "controllers": ["ctl1"], "slurmdbd_hosts": []}
        return take(tmp_path, day, files=tar("etc/slurm/.hpcops-identity.json", text=json.dumps(identity))).name

    own, _, new = with_id(1, "a"), with_id(2, "b"), with_id(3, "a")
    assert Store(str(tmp_path), "lab", "ctl1").prune(1, new) == [own]


@pytest.mark.parametrize("lack", [{"database": False}, {"is_proven": False}, {"next_job_id": 1}, {"release": "26.05"}])
def test_last_good_backup_outlives_worse_ones_and_an_upgrade(tmp_path, lack):
    store = Store(str(tmp_path), "lab", "ctl1")
    take(tmp_path, 1, database=True)
    first, second = (take(tmp_path, day, **{"database": True, **lack}) for day in (2, 3))
    assert store.prune(1, second.name) == [first.name]


def test_backup_that_did_not_arrive_whole_gets_no_name(tmp_path):
    store, name = Store(str(tmp_path), "lab", "ctl1"), "lab-20250301T000000Z"
    store.begin(name)
    part = Part(pieces.pack(store.partial(name), "state.tar.gz", [b"state"]), 0, [])
    (tmp_path / store.partial(name) / "state.tar.gz.0000").write_bytes(gzip.compress(b"other"))
    with pytest.raises(ClusterError, match="did not arrive whole"):
        store.finish(name, released_manifest()._replace(parts={"state.tar.gz": part}))
    assert store.names() == []
    assert [take(tmp_path, 2)] == list(tmp_path.iterdir())


def test_released_formats_still_open(tmp_path):
    document = json.loads((FIXTURES / "formats/backup-1.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(document, indent=4), encoding="utf-8-sig", newline="\r\n")
    manifest = read_manifest(str(tmp_path))
    assert (manifest.cluster, manifest.next_job_id, manifest.spent) == ("lab", 3, {"physics": "0.00 USD"})
    shutil.copy(FIXTURES / "formats/last-backup-1.json", tmp_path / ".hpcops-backup.json")
    assert read_last(str(tmp_path)).time == 1740802500
    assert read_journal(str(FIXTURES / "formats/restore-1.json")).highest_id == 4711
    assert read_journal(str(FIXTURES / "formats/restore-1.json")).daemons == ["slurmctld", "slurmdbd"]
    assert read_journal(str(FIXTURES / "formats/restore-2.json")).running == ["slurmdbd"]
