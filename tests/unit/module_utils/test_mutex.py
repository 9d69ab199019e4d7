import fcntl

from ansible_collections.hpcops.cluster.plugins.module_utils._mutex import mutex


def test_file_that_was_renamed_during_the_wait_is_not_taken_for_the_mutex(tmp_path, monkeypatch):
    """NFS renames a removed file while a waiting process has it open."""
    path, renamed, flock = tmp_path / "mutex", tmp_path / ".nfs0001", fcntl.flock

    def wait_for_a_holder_that_removes_the_file(file, operation):
        if not renamed.exists():
            path.rename(renamed)
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", wait_for_a_holder_that_removes_the_file)
    with mutex(str(path)):
        assert path.exists()
    assert not path.exists()
