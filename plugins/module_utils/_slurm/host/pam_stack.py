"""sshd's PAM stack with pam_slurm_adopt, and without it again. Every line of ours is between two marks."""

import re
from typing import Callable, Iterator, List, Optional, Sequence

PATH = "/etc/pam.d/sshd"
MODULE = "pam_slurm_adopt.so"
_BEGIN, _END = "# BEGIN hpcops.cluster: change slurm_restrict_ssh, not these lines\n", "# END hpcops.cluster\n"
_IN_PLACE_OF, _USERS = "# In place of: ", "# slurm_ssh_users:"
_OURS = re.compile(rf"^{re.escape(_BEGIN)}(?:{_IN_PLACE_OF}(.*\n))?[\s\S]*?^{re.escape(_END)}", re.MULTILINE)
_INCLUDE = re.compile(r"\s*(?:@include|-?(session)\s+include)\s+(\S+)", re.IGNORECASE)
_SESSION = re.compile(r"\s*(-?session|@include)\s", re.IGNORECASE)
_SYSTEMD = re.compile(r"\s*-?session\s[^#]*\bpam_systemd\.so", re.IGNORECASE)
_MAX_DEPTH = 8

# From the name of another file of /etc/pam.d to its text.
Read = Callable[[str], Optional[str]]


def unrestricted(stack: str) -> str:
    return _OURS.sub(lambda block: block.group(1) or "", stack)


def users_in(stack: str) -> Optional[List[str]]:
    """slurm_ssh_users as the stack has it, or None if it is not restricted by us."""
    found = re.search(f"^{_USERS}(.*)", stack, re.MULTILINE)
    return [user for user in found.group(1).strip().split(",") if user] if found else None


def restricted(stack: str, users: Sequence[str], ansible_user: str, module: str, read: Read) -> str:
    """Our lines come first, since a `sufficient` line of the site's would pass over any that follow it."""
    conditions = ["uid eq 0", *(_condition(user) for user in dict.fromkeys([ansible_user, *users]) if user != "root")]
    lines = [f"{_USERS} {','.join(users)}".rstrip()]
    for skipped, condition in zip(range(len(conditions), 0, -1), conditions):
        lines.append(f"account [success={skipped} default=ignore] pam_succeed_if.so quiet {condition}")
    parts = [_block([*lines, f"account required {module}"])]
    for line in unrestricted(stack).splitlines(keepends=True):
        # pam_systemd would move the login out of its job's cgroup again.
        own = list(_included(line.rstrip("\n"), read, 0))
        if any(map(_SYSTEMD.match, own)):
            # A line may count the lines that it passes over.
            kept = ["session optional pam_permit.so" if _SYSTEMD.match(other) else other for other in own]
            parts.append(_block([_IN_PLACE_OF + line.rstrip("\n"), *kept]))
        else:
            parts.append(line)
    # EL's tools know a stack by its first line.
    at = 1 if len(parts) > 1 and parts[1].startswith("#%PAM") else 0
    return "".join([*parts[1 : 1 + at], parts[0], *parts[1 + at :]])


def has_sites_own(stack: str) -> bool:
    return bool(re.search(rf"^[^#\n]*\b{re.escape(MODULE)}", unrestricted(stack), re.MULTILINE))


def _condition(user: str) -> str:
    test, name = ("ingroup", user[1:]) if user.startswith("%") else ("=", user)
    return f"user {test} [{name}]" if " " in name else f"user {test} {name}"


def _block(lines: Sequence[str]) -> str:
    return _BEGIN + "".join(f"{line}\n" for line in lines) + _END


def _included(line: str, read: Read, depth: int) -> Iterator[str]:
    """The line, or those that it stands for."""
    include = _INCLUDE.match(line)
    text = read(include.group(2)) if include and depth < _MAX_DEPTH else None
    if not include or text is None:
        yield line
        return
    for own in text.replace("\\\n", " ").splitlines():
        if own.partition("#")[0].strip() and (not include.group(1) or _SESSION.match(own)):
            yield from _included(own, read, depth + 1)
