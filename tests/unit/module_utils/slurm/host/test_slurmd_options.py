import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.slurmd_options import (
    options_path,
    with_options,
)


@pytest.fixture
def both(tmp_path):
    """SchedMD's unit reads the first and then the second, on any system. Debian's reads only the second."""
    for name in ("sysconfig", "default"):
        (tmp_path / name).mkdir()
    return tmp_path / "sysconfig/slurmd", tmp_path / "default/slurmd"


def test_options_go_to_a_file_that_the_unit_reads(both):
    both[0].write_text('SLURMD_OPTIONS="-M"\n')
    assert options_path([str(both[1])]) == str(both[1])


@pytest.mark.parametrize(
    ("texts", "chosen"),
    [
        ((None, None), 0),
        ((None, "# SLURMD_OPTIONS=\n"), 1),
        (('SLURMD_OPTIONS="-M"\n', "OTHER=1\n"), 0),
        (('SLURMD_OPTIONS="-M"\n', 'SLURMD_OPTIONS=""\n'), 1),
    ],
)
def test_options_go_where_no_later_file_overrides_them(both, texts, chosen):
    for path, text in zip(both, texts, strict=True):
        if text:
            path.write_text(text)
    assert options_path([str(path) for path in both]) == str(both[chosen])


def test_file_in_a_missing_folder_is_skipped(both):
    both[0].parent.rmdir()
    assert options_path([str(path) for path in both]) == str(both[1])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('SLURMD_OPTIONS="-M -v"\r\n', 'SLURMD_OPTIONS="-M -v -N n1"'),
        ("  SLURMD_OPTIONS = -M\n", 'SLURMD_OPTIONS="-M -N n1"'),
        ("SLURMD_OPTIONS='--extra \"a\"'\n", "SLURMD_OPTIONS='--extra \"a\" -N n1'"),
        ('SLURMD_OPTIONS="-N n10"\n', 'SLURMD_OPTIONS="-N n1"'),
    ],
)
def test_sites_options_are_kept_in_every_syntax_that_systemd_allows(line, expected):
    text = with_options(f"OTHER=1\n{line}", {"-N": "n1"})
    assert text == f"OTHER=1\n{expected}\n"
    assert with_options(text, {"-N": "n1"}) == text
