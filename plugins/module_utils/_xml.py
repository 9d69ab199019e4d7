"""Parses XML with lxml, with entities and network access disabled."""

import re
from typing import TYPE_CHECKING

from ansible.module_utils.basic import missing_required_lib

from ._errors import ClusterError, ParseError

if TYPE_CHECKING:
    from lxml.etree import _Element

LIMIT_MIB = 256

_ROOT_TAG = re.compile(rb"<([A-Za-z_][^\s/>]*)")


class CutOffError(ParseError):
    """The text ends before the document does, so asking again may help."""


def parse_xml(data: bytes, source: str) -> "_Element":
    """Return the root element. `source` names the file or command in messages."""
    try:
        from lxml import etree
    except ImportError as error:
        raise ClusterError(missing_required_lib("lxml", reason=f"to read {source}")) from error

    if len(data) > LIMIT_MIB << 20:
        raise ParseError(f"{source} is larger than the limit of {LIMIT_MIB} MiB.")
    if not data or data.isspace():
        raise CutOffError(f"{source} is empty (line 1, column 1), where XML is expected. Get the output again.")
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_blank_text=True, remove_comments=True
    )
    # Commands may print blank lines first, which XML does not allow before its declaration.
    blank = re.match(rb"\s+(?=<\?xml)", data)
    skipped = blank.group() if blank else b""
    try:
        root = etree.fromstring(data[len(skipped) :], parser)
    except etree.XMLSyntaxError as error:
        raise _syntax_error(error, data, source, skipped.count(b"\n")) from error
    # libxml2 expands entities inside attributes regardless of resolve_entities.
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():  # type: ignore[union-attr]
        raise ParseError(f"{source} declares XML entities in its DOCTYPE, which are not read. Check where it is from.")
    return root


def excerpt(text: str) -> str:
    """Return the start of a reply on one line, to quote in a message."""
    words = " ".join(text[:1000].split())
    return repr(words if len(words) <= 200 else words[:200] + "...")


def _syntax_error(error: SyntaxError, data: bytes, source: str, lines_skipped: int) -> ParseError:
    place = f"line {(error.lineno or 1) + lines_skipped}, column {(error.offset or 0) + 1}"
    start = data[:1000].decode("utf-8-sig", "replace").lstrip()
    if not start.startswith("<"):
        return ParseError(f"{source} is not XML ({place}): it starts with {excerpt(start)}. Give the XML alone.")
    root = _ROOT_TAG.search(data)
    if root is None or b"</" + root.group(1) + b">" not in data:
        return CutOffError(f"{source} is cut off at {place}. Get the complete output again.")
    cause = re.sub(r",? line \d+, column \d+$", "", error.msg.strip())
    return ParseError(f"{source} is not well-formed XML at {place}: {cause}. Get the output again, unedited.")
