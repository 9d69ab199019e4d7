"""slurm_accounts with 100 accounts and 2,000 users, on real Slurm with MariaDB.

From empty, the module (its start, its checks and its reading back included) is set against one `sacctmgr load` of the
same accounts and users. Every run has a database of its own, and both must end with the same associations.
A run that changes nothing is set against one `sacctmgr dump`, and its commands are counted at two sizes.
"""

import shlex
import statistics
import time

from tests.benchmarks.timing import Row, medians
from tests.cluster.harness.daemons import PARTITIONS, SlurmCluster
from tests.cluster.harness.roots import RELEASES
from tests.support.run import run_module

RUNS = 3
ACCOUNTS = [
    {"name": f"group{a:03}", "fairshare": 2 + a, "users": [f"user{a * 20 + u:04}" for u in range(20)]}
    for a in range(100)
]


def _load(cluster):
    lines = ["Cluster - 'lab'", "Parent - 'root'"]
    lines += [f"Account - '{account['name']}':Fairshare={account['fairshare']}" for account in ACCOUNTS]
    for account in ACCOUNTS:
        lines.append(f"Parent - '{account['name']}'")
        lines += [f"User - '{user}':DefaultAccount='{account['name']}'" for user in account["users"]]
    (cluster.work / "accounts.cfg").write_text("\n".join(lines) + "\n")
    cluster.run("sacctmgr", "-i", "load", "file=accounts.cfg")


def _converge(cluster, accounts=ACCOUNTS, bin_dir=None):
    return run_module("slurm_accounts", bin_dir=bin_dir or cluster.bin_dir, accounts=accounts)["changed"]


def _commands(cluster, accounts):
    """How many commands a run starts that changes nothing."""
    folder = cluster.base / "counting"
    folder.mkdir(exist_ok=True)
    log = folder / "log"
    log.write_text("")
    for real in cluster.bin_dir.iterdir():
        (folder / real.name).write_text(f'#!/bin/sh\necho >> {shlex.quote(str(log))}\nexec {real} "$@"\n')
        (folder / real.name).chmod(0o755)
    assert not _converge(cluster, accounts, folder)
    return log.read_text().count("\n")


def _started(cluster):
    cluster.configure(nodes={"c01": None}, lines=PARTITIONS[:1])
    return cluster.start(nodes=[])


def _from_empty(cluster, fill, contents):
    start = time.perf_counter()
    fill(cluster)
    seconds = time.perf_counter() - start
    rows = cluster.run("sacctmgr", "-nP", "show", "assoc", "format=Account,User,ParentName,Share").splitlines()
    contents.add(frozenset(rows))
    return seconds


def _rows(release):
    floor, ours, contents = [], [], set()
    for run in range(RUNS):
        with SlurmCluster(release) as cluster:
            floor.append(_from_empty(_started(cluster), _load, contents))
        with SlurmCluster(release) as cluster:
            ours.append(_from_empty(_started(cluster), _converge, contents))
            if run == 0:
                counts = [_commands(cluster, accounts) for accounts in (ACCOUNTS[:1], ACCOUNTS)]
                again, dump = medians(
                    lambda: _converge(cluster), lambda: cluster.run("sacctmgr", "dump", "lab", "file=dump.cfg")
                )
    assert [len(rows) for rows in contents] == [2 + 100 + 2000]
    assert counts[0] == counts[1], counts
    work = f"100 accounts and 2,000 users from empty, Slurm {release}"
    notes = f"a run with no change: {again:.2f} s (`sacctmgr dump`: {dump:.2f} s) and {counts[1]} commands at any size"
    return Row(work, statistics.median(ours), "one `sacctmgr load`", statistics.median(floor), 3, notes)


def measure():
    return [_rows(release) for release in RELEASES]
