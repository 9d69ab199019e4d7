"""Adds pam_slurm_adopt to sshd's PAM stack, and removes it. All added lines are between marker comments."""

import re
from typing import Callable, Iterator, List, Optional, Sequence

PATH = "/etc/pam.d/sshd"
MODULE = "pam_slurm_adopt.so"
_BEGIN, _END = "# BEGIN hpcops.cluster: change slurm_restrict_ssh, not these lines\n", "# END hpcops.cluster\n"
_IN_PLACE_OF, _USERS = "# In place of: ", "# slurm_ssh_users:"
_MANAGED_BLOCK = re.compile(rf"^{re.escape(_BEGIN)}(?:{_IN_PLACE_OF}(.*\n))?[\s\S]*?^{re.escape(_END)}", re.MULTILINE)
_INCLUDE = re.compile(r"\s*(?:@include|-?(session)\s+include)\s+(\S+)", re.IGNORECASE)
_SESSION = re.compile(r"\s*(-?session|@include)\s", re.IGNORECASE)
_SYSTEMD = re.compile(r"\s*-?session\s[^#]*\bpam_systemd\.so", re.IGNORECASE)
_MAX_DEPTH = 8

# Returns the text of another file in /etc/pam.d, given its name.
ReadPamFile = Callable[[str], Optional[str]]


def unrestricted(stack: str) -> str:
    return _MANAGED_BLOCK.sub(lambda block: block.group(1) or "", stack)


def users_in(stack: str) -> Optional[List[str]]:
    """Return the slurm_ssh_users recorded in the stack, or None if the collection has not restricted it."""
    found = re.search(f"^{_USERS}(.*)", stack, re.MULTILINE)
    return [user for user in found.group(1).strip().split(",") if user] if found else None


def restricted(stack: str, users: Sequence[str], ansible_user: str, module: str, read: ReadPamFile) -> str:
    """The added lines come first, because a `sufficient` line of the site would skip every line after it."""
    conditions = ["uid eq 0", *(_condition(user) for user in dict.fromkeys([ansible_user, *users]) if user != "root")]
    lines = [f"{_USERS} {','.join(users)}".rstrip()]
    for skipped, condition in zip(range(len(conditions), 0, -1), conditions):
        lines.append(f"account [success={skipped} default=ignore] pam_succeed_if.so quiet {condition}")
    parts = [_block([*lines, f"account required {module}"])]
    for line in unrestricted(stack).splitlines(keepends=True):
        # pam_systemd would move the login out of its job's cgroup again.
        expanded = list(_included(line.rstrip("\n"), read, 0))
        if any(map(_SYSTEMD.match, expanded)):
            # Keep the number of lines, because `success=N` skips a fixed number of lines.
            kept = ["session optional pam_permit.so" if _SYSTEMD.match(other) else other for other in expanded]
            parts.append(_block([_IN_PLACE_OF + line.rstrip("\n"), *kept]))
        else:
            parts.append(line)
    # EL's tools recognize a PAM stack by its first line.
    position = 1 if len(parts) > 1 and parts[1].startswith("#%PAM") else 0
    return "".join([*parts[1 : 1 + position], parts[0], *parts[1 + position :]])


def has_sites_own(stack: str) -> bool:
    return bool(re.search(rf"^[^#\n]*\b{re.escape(MODULE)}", unrestricted(stack), re.MULTILINE))


def _condition(user: str) -> str:
    test, name = ("ingroup", user[1:]) if user.startswith("%") else ("=", user)
    return f"user {test} [{name}]" if " " in name else f"user {test} {name}"


def _block(lines: Sequence[str]) -> str:
    return _BEGIN + "".join(f"{line}\n" for line in lines) + _END


def _included(line: str, read: ReadPamFile, depth: int) -> Iterator[str]:
    """Yield the line itself or, for an include, the included lines."""
    include = _INCLUDE.match(line)
    text = read(include.group(2)) if include and depth < _MAX_DEPTH else None
    if not include or text is None:
        yield line
        return
    for included_line in text.replace("\\\n", " ").splitlines():
        if included_line.partition("#")[0].strip() and (not include.group(1) or _SESSION.match(included_line)):
            yield from _included(included_line, read, depth + 1)
