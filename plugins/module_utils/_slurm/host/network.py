"""Checks that this host can resolve and reach the other hosts."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, List, NamedTuple, Optional, Sequence, Set

from ..._hostlist import fold
from ..conf.slurm_conf import SlurmConf

_CONNECT_SECONDS = 4
_THREADS = 128


class Peer(NamedTuple):
    address: str
    port: int
    daemon: str


class Network(NamedTuple):
    """The lookups that a review makes. The defaults use no network."""

    addresses: Callable[[str], Set[str]] = lambda name: {name}
    listening: Callable[[Sequence[Peer]], List[Peer]] = lambda _: []


def addresses_of(name: str) -> Set[str]:
    """The name itself is always included."""
    try:
        return {name, *(str(found[4][0]) for found in socket.getaddrinfo(name, None))}
    except (socket.gaierror, UnicodeError):
        return {name}


def listening_among(targets: Sequence[Peer]) -> List[Peer]:
    def listens(peer: Peer) -> bool:
        with contextlib.suppress(OSError, UnicodeError), socket.create_connection(peer[:2], _CONNECT_SECONDS):
            return True
        return False

    with ThreadPoolExecutor(_THREADS) as pool:
        return [peer for peer, is_up in zip(targets, pool.map(listens, targets)) if is_up]


def controller_addresses(conf: SlurmConf) -> List[str]:
    """Return the address of each `name(address)`, or the name if there is no address."""
    hosts = conf.values("slurmctldhost") or conf.values("controladdr") or conf.values("controlmachine")
    return [host.rstrip(")").rpartition("(")[2] for host in hosts]


def peers(conf: SlurmConf, nodes: Optional[Sequence[str]]) -> List[Peer]:
    """A controller must reach slurmdbd and `nodes`. Other hosts pass None, and must reach the controllers."""
    if nodes is None:
        port = int(conf.settings.get("slurmctldport", "6817").partition("-")[0])
        return [Peer(address, port, "slurmctld") for address in controller_addresses(conf)]
    port = int(conf.settings.get("accountingstorageport", "6819"))
    found = [Peer(address, port, "slurmdbd") for address in conf.values("accountingstoragehost")]
    for name in filter(conf.nodes.__contains__, nodes):
        keys = conf.nodes[name]
        port = int(keys.get("port", conf.settings.get("slurmdport", "6818")))
        found.append(Peer(keys.get("nodeaddr", keys.get("nodehostname", name)), port, "slurmd"))
    return found


def problems(targets: Sequence[Peer], may_be_off: Sequence[str] = ()) -> List[str]:
    """The hosts in `may_be_off` need only resolve."""
    with ThreadPoolExecutor(_THREADS) as pool:
        results = list(pool.map(lambda peer: _problem(peer, peer.address not in may_be_off), targets))
    found = []
    for problem in dict.fromkeys(filter(None, results)):
        found.append(problem.format(fold(peer.address for peer, result in zip(targets, results) if result == problem)))
    return found


def _problem(peer: Peer, connect: bool) -> Optional[str]:
    try:
        socket.getaddrinfo(peer.address, peer.port)
        if connect:
            socket.create_connection((peer.address, peer.port), _CONNECT_SECONDS).close()
    except (socket.gaierror, UnicodeError):
        return "the name {} does not resolve here. Add it to DNS or /etc/hosts, or set slurm_node_addr for that host."
    except ConnectionRefusedError:
        # The port is reachable, but the daemon has not started yet.
        return None
    except OSError as error:
        cause = error.strerror or "no answer"
        return f"{peer.daemon}'s port {peer.port} on {{}} is closed from here ({cause}). Open it in the firewall."
    return None
