"""Runs commands without a network, as a user who can neither signal the live daemons nor write their state."""

import contextlib
import os
import sys
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import CommandError
from ..._runner import Runner

# The uid of nobody. The kernel also shows this uid for a user that a namespace does not map.
NOBODY_ID = 65534
# The C library resolves nothing, not even localhost, until there is an address other than 127.0.0.1.
_ADD_ADDRESS = """
import fcntl, os, socket, struct, sys
SIOCSIFADDR = 0x8916
request = struct.pack("16sHH20s", b"lo", socket.AF_INET, 0, socket.inet_aton("127.0.0.2"))
with socket.socket() as handle:
    fcntl.ioctl(handle, SIOCSIFADDR, request)
os.execv(sys.argv[1], sys.argv[1:])
"""
_HOLD_LOOPBACK = """
import fcntl, os, socket, struct, sys, time
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listeners = [socket.socket() for _ in sys.argv[2:]]
for listener, port in zip(listeners, sys.argv[2:]):
    listener.bind(("", int(port)))
    listener.listen(1)
print(os.getpid(), flush=True)
time.sleep(float(sys.argv[1]))
"""
_DROP_ROOT = f"""
import os, sys
os.setgroups([])
os.setgid({NOBODY_ID})
os.setuid({NOBODY_ID})
os.execv(sys.argv[1], sys.argv[1:])
"""


class Isolation(NamedTuple):
    """Command prefixes. Each goes before the absolute path of the command to isolate."""

    new_network: List[str]
    unprivileged: List[str]  # inside that network
    # The arguments before and after `--target PID` that join the network of a process started by `new_network`.
    joining: Tuple[List[str], List[str]]
    uid: int  # the real uid; the command itself always sees NOBODY_ID

    @property
    def prefix(self) -> List[str]:
        return [*self.new_network, *self.unprivileged]


def find_isolation(runner: Runner) -> Optional[Isolation]:
    """Try each method. Containers often deny network setup to root, and clusters often disable user namespaces."""
    unshare, nsenter, true = (runner.find(name) for name in ("unshare", "nsenter", "true"))
    if not unshare or not nsenter or not true:
        return None
    address, drop = _python(_ADD_ADDRESS), _python(_DROP_ROOT)

    def as_user(first: List[str], uid: int) -> Isolation:
        # A second user namespace drops the first one's root, because slurmctld would try to change groups as root.
        second = [str(unshare), "--user"]
        network = [*first, *second, "--map-root-user", "--net", *address]
        return Isolation(network, second, ([*first, str(nsenter), "--user", "--preserve-credentials"], second), uid)

    ids = [f"--setuid={NOBODY_ID}", f"--setgid={NOBODY_ID}"]
    as_root = Isolation([unshare, "--net", *address], drop, ([nsenter, *ids], []), NOBODY_ID)
    methods = [as_user([], os.geteuid())] if os.geteuid() else [as_root, as_user(drop, NOBODY_ID)]
    return next((method for method in methods if runner.attempt([*method.prefix, true]).rc == 0), None)


@contextlib.contextmanager
def private_network(runner: Runner, isolation: Isolation, *silent_ports: int) -> Iterator[Runner]:
    """Yield a runner whose commands share one isolated network. A connection to `silent_ports` never gets an answer."""
    arguments = map(str, (runner.timeout + 1, *silent_ports))
    with runner.watch([*isolation.new_network, *_python(_HOLD_LOOPBACK), *arguments]) as lines:
        pid = next(lines, "").strip()
        if not pid.isdecimal():
            raise CommandError(f"A network namespace cannot be created: {pid}")
        before, after = isolation.joining
        yield runner.with_prefix([*before, "--net", f"--target={pid}", *after])


def limited(runner: Runner, argv: Sequence[str]) -> List[str]:
    """Return the command for a daemon that ends after the runner's time limit, even if this process is killed."""
    return ["timeout", "--signal=KILL", f"{runner.timeout + 1:g}", runner.find(argv[0]) or argv[0], *argv[1:]]


def _python(program: str) -> List[str]:
    return [sys.executable, "-S", "-c", program]
