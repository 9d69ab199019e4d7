"""Detects files that seem to hold a key or a password. A doubtful file counts as secret."""

import os
import re

_NAME = re.compile(
    r"\.(key|jwks|keytab|p12|pfx|jks|token|secret)$|^id_(rsa|ecdsa|ed25519)$"
    r"|^\.?(netrc|pgpass|my\.cnf|htpasswd|passw(or)?ds?|secrets?|tokens?|credentials)(\.txt)?$",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY")
_ONE_LONG_WORD = re.compile(r"\s*(?=[A-Za-z+/=_-]*\d)[A-Za-z0-9+/=_-]{24,}\s*")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MAX_KEY_BYTES = 4096
# Matches StoragePass and DB_PASS, but not bypass.
_WORD = (
    r"(?:(?i:password|passwd|passphrase|secret|token|(?:api|access|secret|private)[_-]?key|_pwd?|bindpw)"
    r"|(?<![a-z])pass|(?<![A-Z])PASS|Pass|(?i:(?:storage|comp|db)pass))"
)
# A literal value, as opposed to a path, a variable, a function call or a boolean.
_LITERAL = r"""(?:["'][^"'\s$/`]|(?!(?i:true|false|nil|none|null|yes|no|[01])\b|[\w.:]{1,80}[(\[])[^\s"'$/`(={\[])"""
_PASSWORD = re.compile(
    "|".join(
        (
            rf"""{_WORD}["'\]]{{0,2}}[ \t]*(?:=>?|:)[ \t]*{_LITERAL}""",
            rf"{_WORD}:?[-=]{_LITERAL}(?=[^\s}}]{{0,200}}\}})",
            rf"--(?:password|token|secret|api-key)[ \t]+(?!-){_LITERAL}",
            r"://[^/@:\s]{0,200}:[^/@\s$][^/@\s]{0,200}@",
            r"\b(?:Bearer|Basic) (?=[A-Za-z]{0,200}[\d=])[\w+/.=-]{12}",
            rf"\b(?:mysql\w{{0,9}}|mariadb)\b.{{0,200}} -p{_LITERAL}",
            rf"\b(?:sshpass.{{0,200}} -p|ipmi\w{{1,9}}.{{0,200}} -[Pp])[ \t]*{_LITERAL}",
            r"""\bcurl\b.{0,200} (?:-u|--user)[ \t]*["']?[^\s:]{1,200}:[^\s$]""",
            r"hooks\.slack\.com/services/\w|\beyJ[\w-]{10,200}\.eyJ",
        )
    )
)


def why_secret(path: str, data: bytes) -> str:
    """Say why the file seems secret, or return "". The reason never quotes the file's content."""
    text = data.decode("latin-1")
    if _NAME.search(os.path.basename(path)):
        return "its name is that of a key or a password"
    if text.startswith("\x7fELF"):
        return ""
    is_key_sized = len(text) <= _MAX_KEY_BYTES
    if _PRIVATE_KEY.search(text) or (
        is_key_sized and (_CONTROL_CHARACTER.search(text) or _ONE_LONG_WORD.fullmatch(text))
    ):
        return "it looks like a key"
    # In UTF-16, every second byte of ASCII text is NUL.
    text = text.replace("\0", "")
    found = _PASSWORD.search(text)
    number = found and text.count("\n", 0, found.start()) + 1
    return f"line {number} seems to hold a password" if found else ""
