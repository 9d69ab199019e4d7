"""Identifies secret settings, and hides their values in output."""

import re
from typing import Iterable

_HIDDEN = "********"
_PAIR = re.compile(r'\b(\w+)([ \t]*=[ \t]*)("[^"\n]*"|\S+)')


def is_secret(key: str, value: str) -> bool:
    """Whether this is a password or a URL with one. AccountingStoragePass is often just a munge socket's path."""
    if key.lower() == "accountingstoragepass" and value.startswith("/"):
        return False
    return key.lower().endswith(("pass", "password")) or bool(
        re.search(r"://[^/@:]*:[^/@]*@|(?:password|secret|token)=[^/]", value, re.IGNORECASE)
    )


def without_words_of(texts: Iterable[str], message: str) -> str:
    """Hide every word of the secret files `texts` in a program's message, because any word may be the secret."""
    words = {word for text in texts for word in re.findall(r"""[^\s='"`]{4,}""", text) if word in message}
    for word in sorted(words, key=len, reverse=True):
        message = message.replace(word, _HIDDEN)
    return message


def without_secrets(text: str) -> str:
    """Hide secrets in a file or a daemon's output, up to the end of the line: a mistyped value may contain spaces."""

    def hide(line: str) -> str:
        secret = next((pair for pair in _PAIR.finditer(line) if is_secret(pair.group(1), pair.group(3))), None)
        return (
            line[: secret.end(2)] + _HIDDEN if secret else re.sub(r"(://[^/@:\s]*:)[^/@\s]*@", rf"\1{_HIDDEN}@", line)
        )

    return "\n".join(hide(line) if "=" in line or "@" in line else line for line in text.split("\n"))
