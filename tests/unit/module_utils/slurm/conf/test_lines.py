import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf import lines
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.lines import read_plain_conf, written


def folder_with(tmp_path, **files):
    for name, text in files.items():
        path = tmp_path / name.replace("__", "/")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return str(tmp_path / "main")


@pytest.mark.parametrize(
    "data",
    [
        b"A=1\nB=x,y\n",
        b"\xef\xbb\xbfa=1\r\nb=x,\\\r\ny\r\n\r\n",
        b'# M\xfcller\'s file\n\tA\t=\t1\t# one\n\n\nB= "x,y"',
        b"A=0\nB=x,\\ # continued\ny\nA=1\\",
    ],
)
def test_spellings_of_one_file_read_alike(tmp_path, data):
    (tmp_path / "a.conf").write_bytes(data)
    assert read_plain_conf(str(tmp_path / "a.conf")) == {"a": "1", "b": "x,y"}


def test_backslash_in_a_comment_or_doubled_continues_nothing():
    assert read_plain_conf("f", "# note \\\nA=x\\\\\nB=a\\#b#c\n") == {"a": "x\\", "b": "a#b"}


@given(st.text(st.characters(codec="utf-8", exclude_characters='"\n')))
def test_written_value_reads_back(value):
    assert read_plain_conf("f", f"Key={written(value)}\n") == {"key": value}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A=1\n\nMpiParams=\n", "f, line 3: MpiParams has no value"),
        ("A=1,\\\n2\nTitle of the file\n", "f, line 3: This is not Key=value"),
        ("# note\rA=1\r", "f ends its lines with CR alone"),
        ("NodeName=a\N{NO-BREAK SPACE}CPUs=4\n", "f, line 1: The value of NodeName contains a no-break space"),
        ("StoragePass=top secret\n", "f, line 1: What follows the value of StoragePass"),
        ("StoragePass=top secret=1\n", "f, line 1: Slurm allows nothing after StoragePass"),
    ],
)
def test_fault_names_its_line_and_quotes_no_value(text, message):
    with pytest.raises(InputError, match=message) as raised:
        read_plain_conf("f", text)
    assert "secret" not in str(raised.value)


def test_included_settings_take_the_place_of_the_include(tmp_path):
    main = folder_with(
        tmp_path, main="ClusterName=Lab\nA=1\nB=1\nINCLUDE d/%c\nB=3\n", d__lab="A=2\nB=2\ninclude c\n", c="C=4"
    )
    assert read_plain_conf(main) == {"clustername": "Lab", "a": "2", "b": "3", "c": "4"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main": "Include a", "a": "Include main"}, "a, line 1: .*main includes itself"),
        ({"main": "Include gone"}, "line 1: The included file .*gone does not exist"),
        ({"main": "Include /dev/zero"}, "is not a file"),
        ({"main": "Include d/*.conf"}, "Name each file"),
        ({"main": "Include %c.conf"}, "Put ClusterName above it"),
        ({"main": "Include d/a", "d__a": "Include b", "d__b": "", "b": ""}, "Give the absolute path"),
        ({"main": "Include f0", **{f"f{n}": f"Include f{n + 1}" for n in range(20)}}, "limit of 16 files"),
    ],
)
def test_include_that_cannot_be_followed_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_plain_conf(folder_with(tmp_path, **files))


def test_includes_that_multiply_meet_a_limit(tmp_path, monkeypatch):
    main = folder_with(tmp_path, main="Include a\n" * 40, a="Include b\n" * 40, b="#" * 1000)
    monkeypatch.setattr(lines, "MAX_MIB", 1)
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        read_plain_conf(main)
    monkeypatch.setattr(lines, "MAX_INCLUDES", 100)
    with pytest.raises(InputError, match="limit of 100 times"):
        read_plain_conf(main)
