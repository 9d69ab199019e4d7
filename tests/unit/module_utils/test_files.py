import tracemalloc

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._files import read_bytes


def test_small_file_takes_little_memory_whatever_its_limit(tmp_path):
    (tmp_path / "file").write_bytes(b"text")
    tracemalloc.start()
    try:
        assert read_bytes(str(tmp_path / "file"), 1024) == b"text"
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


def test_file_of_just_the_limit_is_read_and_a_device_without_end_is_not(tmp_path):
    (tmp_path / "file").write_bytes(b"a" * (2 << 20))
    assert len(read_bytes(str(tmp_path / "file"), 2)) == 2 << 20
    with pytest.raises(InputError, match="larger than the limit of 2 MiB"):
        read_bytes("/dev/zero", 2)
