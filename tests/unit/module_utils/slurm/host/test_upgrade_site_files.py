from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade import site_files
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.workspace import Workspace


def test_files_and_folders_are_as_before_whatever_the_packages_did(tmp_path, monkeypatch):
    monkeypatch.setattr(site_files, "_OPTION_FILES", ())
    monkeypatch.setattr(site_files, "FETCHED_FILES", str(tmp_path / "fetched"))
    etc, state, workspace = tmp_path / "etc", tmp_path / "state", Workspace(str(tmp_path / "work"))
    etc.mkdir()
    state.mkdir(0o700)
    texts = {"slurm.conf": f"StateSaveLocation={state}\n", "slurmdbd.conf": "StoragePass=x\n", "gres.conf": ""}
    for name, text in texts.items():
        (etc / name).write_text(text)
    (etc / "slurmdbd.conf").chmod(0o600)
    untouched = (etc / "gres.conf").stat().st_ino
    site_files.save(workspace, str(etc))

    (etc / "slurm.conf").rename(etc / "slurm.conf.rpmsave")
    (etc / "slurmdbd.conf").unlink()
    (etc / "slurmdbd.conf").write_text("DbdHost=example\n")
    state.chmod(0o755)
    site_files.put_back(workspace)
    assert {path.name: path.read_text() for path in etc.iterdir()} == texts
    assert [path.stat().st_mode & 0o777 for path in (etc / "slurmdbd.conf", state)] == [0o600, 0o700]
    assert (etc / "gres.conf").stat().st_ino == untouched
