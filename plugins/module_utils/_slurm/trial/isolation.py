"""Running a command with no network, as a user who can neither signal the live daemons nor write their state."""

import os
import sys
from typing import List, NamedTuple, Optional

from ..._runner import Runner

# The user nobody, and what the kernel shows for a user that a namespace does not map.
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
_DROP_ROOT = f"""
import os, sys
os.setgroups([])
os.setgid({NOBODY_ID})
os.setuid({NOBODY_ID})
os.execv(sys.argv[1], sys.argv[1:])
"""


class Isolation(NamedTuple):
    prefix: List[str]  # before a command's whole path
    uid: int  # who the command really is; it always takes itself for NOBODY_ID


def find_isolation(runner: Runner) -> Optional[Isolation]:
    """Containers often keep root from configuring a network, and clusters often turn user namespaces off."""
    unshare, true = runner.find("unshare"), runner.find("true")
    if not unshare or not true:
        return None
    address, drop = [sys.executable, "-c", _ADD_ADDRESS], [sys.executable, "-c", _DROP_ROOT]
    # The second user namespace gives up the root of the first, as which slurmctld would try to change its groups.
    as_user = [unshare, "--user", "--map-root-user", "--net", *address, unshare, "--user"]
    if os.geteuid():
        ways = [Isolation(as_user, os.geteuid())]
    else:
        ways = [Isolation(prefix, NOBODY_ID) for prefix in ([unshare, "--net", *address, *drop], [*drop, *as_user])]
    return next((way for way in ways if runner.attempt([*way.prefix, true]).rc == 0), None)
