"""Which settings are secret, and keeping their values out of what is shown."""

import re
from typing import Iterable

_HIDDEN = "********"
_PAIR = re.compile(r'\b(\w+)([ \t]*=[ \t]*)("[^"\n]*"|\S+)')


def is_secret(key: str, value: str) -> bool:
    """A password, or a URL that holds one. AccountingStoragePass is commonly the path of a munge socket."""
    if key.lower() == "accountingstoragepass" and value.startswith("/"):
        return False
    return key.lower().endswith(("pass", "password")) or bool(
        re.search(r"://[^/@:]*:[^/@]*@|(?:password|secret|token)=[^/]", value, re.IGNORECASE)
    )


def without_words_of(texts: Iterable[str], message: str) -> str:
    """For what a program says of secret files, any word of which may be the secret."""
    words = {word for text in texts for word in re.findall(r"""[^\s='"`]{4,}""", text) if word in message}
    for word in sorted(words, key=len, reverse=True):
        message = message.replace(word, _HIDDEN)
    return message


def without_secrets(text: str) -> str:
    """For a file's text or a daemon's words. A value that is typed wrongly may go on, so the rest of its line goes."""

    def hide(line: str) -> str:
        secret = next((pair for pair in _PAIR.finditer(line) if is_secret(pair.group(1), pair.group(3))), None)
        return (
            line[: secret.end(2)] + _HIDDEN if secret else re.sub(r"(://[^/@:\s]*:)[^/@\s]*@", rf"\1{_HIDDEN}@", line)
        )

    return "\n".join(hide(line) if "=" in line or "@" in line else line for line in text.split("\n"))
