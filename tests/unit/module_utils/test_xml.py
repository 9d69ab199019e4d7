import sys

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._xml import CutOffError, parse_xml

DOCUMENT = '<?xml version="1.0"?>\n<Data>\n<!-- note -->\n<node NODEID="n1"></node>\n</Data>'


@pytest.mark.parametrize(
    "data",
    [
        DOCUMENT.encode("utf-8-sig"),
        DOCUMENT.encode("utf-16"),
        DOCUMENT.replace("\n", "\r\n").encode(),
        f"\n\n{DOCUMENT}\n\n".encode(),
    ],
)
def test_file_as_saved_reads_like_a_clean_one(data):
    assert [dict(child.attrib) for child in parse_xml(data, "f.xml")] == [{"NODEID": "n1"}]


def test_document_cut_anywhere_is_cut_off_with_file_and_position():
    for length in range(len(DOCUMENT)):
        with pytest.raises(CutOffError, match=r"^f\.xml is (empty|cut off).*line \d+, column \d+"):
            parse_xml(DOCUMENT[:length].encode(), "f.xml")


def test_position_counts_blank_lines_above_the_declaration():
    with pytest.raises(CutOffError, match="line 6,"):
        parse_xml(b"\n\n" + DOCUMENT.encode()[:-12], "f.xml")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<Data>\n<node a=1/></Data>", "not well-formed XML at line 2, column 9"),
        (b"<Data></Data><Data></Data>", "not well-formed XML at line 1, column 14"),
        (b"$ mdiag -n --xml\n<Data></Data>", r"not XML .* starts with '\$ mdiag -n --xml"),
        (b"\x1b[2Jboo", r"starts with '\\x1b\[2Jboo'"),
    ],
)
def test_damage_is_not_taken_for_a_cut(data, message):
    with pytest.raises(ParseError, match=message) as raised:
        parse_xml(data, "f.xml")
    assert not isinstance(raised.value, CutOffError)


def test_entities_are_refused_and_no_file_is_read(tmp_path):
    (tmp_path / "other").write_text("private")
    for declaration, use in [(f'SYSTEM "file://{tmp_path}/other"', "<a>&e;</a>"), ('"private"', '<a b="&e;"/>')]:
        with pytest.raises(ParseError, match="declares XML entities") as raised:
            parse_xml(f"<!DOCTYPE a [<!ENTITY e {declaration}>]>{use}".encode(), "f.xml")
        assert "private" not in str(raised.value)


def test_external_dtd_is_not_loaded(tmp_path):
    (tmp_path / "a.dtd").write_text("not a DTD, so loading it would fail")
    assert parse_xml(f'<!DOCTYPE a SYSTEM "{tmp_path}/a.dtd"><a/>'.encode(), "f.xml").tag == "a"


def test_oversized_output_is_refused():
    with pytest.raises(ParseError, match="larger than the limit of 256 MiB"):
        parse_xml(bytes((256 << 20) + 1), "The output")


def test_missing_lxml_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "lxml", None)
    with pytest.raises(ClusterError, match=r"required Python library \(lxml\)"):
        parse_xml(b"<a/>", "f.xml")
