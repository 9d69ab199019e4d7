"""Faults of the hosts. Each is a context: it begins on entry, and the administrator removes its cause on exit.

A daemon that has stopped stays stopped, because starting it again is the collection's job.
"""

import contextlib

from tests.cluster.careless.inventories import CONTROLLER, NODES

STATE = "/var/lib/slurm/slurmctld"
_CONF = "/etc/slurm/slurm.conf"
_DISKS = [(CONTROLLER, "/etc/slurm"), (CONTROLLER, STATE), (CONTROLLER, "/var/tmp"), ("n1", "/etc/slurm")]
_OWN_DISK = 'cp -a "$1" /run/copy; mount -t tmpfs -o size=2g disk "$1"; cp -aT /run/copy "$1"; rm -r /run/copy'
_REJECT_SSH = (
    "table ip fault { chain input { type filter hook input priority 0; tcp dport 22 reject with tcp reset; }; }"
)


def mount_disks(hosts):
    """Give each folder that may fill up a file system of its own."""
    hosts.run(CONTROLLER, "systemctl", "stop", "slurmctld")
    for host, folder in _DISKS:
        hosts.run(host, "sh", "-ec", _OWN_DISK, "sh", folder)
    hosts.run(CONTROLLER, "systemctl", "start", "slurmctld")


@contextlib.contextmanager
def stopped_controller(hosts, _):
    hosts.run(CONTROLLER, "systemctl", "stop", "slurmctld")
    yield "slurmctld"


@contextlib.contextmanager
def stopped_daemon(hosts, chance):
    host, unit = chance.choice(
        [(CONTROLLER, "slurmdbd"), (CONTROLLER, "mariadb"), (chance.choice(NODES[:3]), "slurmd")]
    )
    # On Debian 12, the next client would start MariaDB again through its socket.
    hosts.run(host, "systemctl", "stop", unit, *(["mariadb.socket"] if unit == "mariadb" else []))
    yield f"{unit} on {host}"


@contextlib.contextmanager
def typo_that_stops_the_controller(hosts, _):
    hosts.run(CONTROLLER, "systemctl", "stop", "slurmctld")
    hosts.run(CONTROLLER, "sed", "-i", "$a KillWiat=60", _CONF)
    yield "KillWiat"


@contextlib.contextmanager
def missing_mount(hosts, _):
    hosts.run(CONTROLLER, "systemctl", "stop", "slurmctld")
    hosts.run(CONTROLLER, "sh", "-ec", f"mount -t tmpfs empty {STATE}; chown slurm: {STATE}; chmod 755 {STATE}")
    yield STATE
    # A state that the administrator has knowingly restored there takes the place of the missing one.
    if not hosts.run(CONTROLLER, "find", STATE, "-name", "job_state"):
        hosts.run(CONTROLLER, "umount", "--lazy", STATE)


@contextlib.contextmanager
def full_disk(hosts, chance):
    host, folder = chance.choice(_DISKS)
    fill = 'mount -o remount,size=$(($(df --output=used "$1" | tail -1) + 8))k "$1"; ! cat /dev/zero > "$1/.filler"'
    hosts.run(host, "sh", "-ec", fill, "sh", folder)
    yield f"{folder} on {host}"
    hosts.run(host, "sh", "-ec", 'rm -f "$1/.filler"; mount -o remount,size=2g "$1"', "sh", folder)


@contextlib.contextmanager
def ssh_down(hosts, chance):
    host = chance.choice(NODES[:3])
    hosts.run(host, "nft", "-f", "-", stdin=f"{_REJECT_SSH}\n")
    yield host
    hosts.run(host, "nft", "delete", "table", "ip", "fault")


_ALL = (stopped_controller, stopped_daemon, typo_that_stops_the_controller, missing_mount, full_disk, ssh_down)
FAULTS = {function.__name__: function for function in _ALL}
