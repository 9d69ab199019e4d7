"""Bring test hosts up for a person to try the playbooks on: `make cluster ARGS='--nodes 3'`."""

import argparse
import signal
import sys

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import RELEASES, why_unavailable
from tests.support.run import write_inventory

_GUIDE = """
{names} are up, as Debian {suite} with no cluster yet. In another terminal, from the project's folder:

  Install Slurm {release}  .venv/bin/ansible-playbook -i {inventory} site.yml
  Log in               {ssh} ctl1
  Run a job            {ssh} ctl1 srun --chdir /tmp -N {nodes} hostname
  Get a report         .venv/bin/ansible-playbook -i {inventory} report.yml

The inventory is yours to edit. Press Ctrl-C here to remove the hosts, their disks and the inventory."""


def main():
    parser = argparse.ArgumentParser(prog="make cluster ARGS=", description=__doc__)
    parser.add_argument("--release", choices=RELEASES, default=max(RELEASES), help="Slurm's release (%(default)s)")
    parser.add_argument(
        "--nodes", type=int, choices=range(1, 17), metavar="1-16", default=2, help="compute hosts (%(default)s)"
    )
    options = parser.parse_args()
    if reason := why_unavailable():
        sys.exit(f"Cannot start the hosts: {reason}.")

    nodes = [f"n{number}" for number in range(1, options.nodes + 1)]
    print("Starting the hosts. The first time, building their disks takes a few minutes.", flush=True)
    with Hosts(options.release, ["ctl1", *nodes]) as hosts:
        members = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": nodes}
        groups = {group: {name: hosts.host_vars(name) for name in names} for group, names in members.items()}
        guide = _GUIDE.format(
            names=", ".join(hosts.names),
            suite=RELEASES[options.release],
            release=options.release,
            inventory=write_inventory(hosts.base, groups, slurm_cluster_name="trial", **hosts.variables),
            ssh=hosts.base / "ssh",
            nodes=options.nodes,
        )
        endings = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        signal.pthread_sigmask(signal.SIG_BLOCK, endings)
        print(guide, flush=True)
        signal.sigwait(endings)
    print("The hosts are gone.")


if __name__ == "__main__":
    main()
