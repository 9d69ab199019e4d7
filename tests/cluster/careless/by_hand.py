"""What an administrator does to the cluster without Ansible. Slurm may refuse any of it."""

from tests.cluster.careless.inventories import CONTROLLER, NODES

_CONF = "/etc/slurm/slurm.conf"


def _run(users, *argv, host=CONTROLLER):
    users.hosts.attempt(host, *argv)


def drain(users, chance):
    _run(users, "scontrol", "update", f"NodeName={chance.choice(NODES[1:])}", "State=DRAIN", "Reason=bad DIMM")


def resume(users, _):
    for name in NODES:
        _run(users, "scontrol", "update", f"NodeName={name}", "State=RESUME")


def close_partition(users, chance):
    _run(users, "scontrol", "update", "PartitionName=side", f"State={chance.choice(['DOWN', 'DRAIN', 'UP'])}")


def create_partition(users, _):
    _run(users, "scontrol", "create", "PartitionName=manual", "Nodes=n1")
    users.submit("--partition=manual")


def reserve(users, chance):
    name, start = f"manual{chance.randrange(10**6)}", f"StartTime=now+{chance.randrange(100, 900)}days"
    where = (f"Nodes={chance.choice(NODES[:3])}", "Duration=60", "Flags=IGNORE_JOBS")
    account = chance.choice(["guests", "physics"])
    _run(users, "scontrol", "create", "reservation", f"ReservationName={name}", start, *where, f"Accounts={account}")
    if account == "physics":
        users.submit(f"--reservation={name}")


def add_account(users, chance):
    name = f"manual{chance.randrange(10**6)}"
    _run(users, "sacctmgr", "-i", "add", "account", name)
    _run(users, "sacctmgr", "-i", "add", "user", "admin", f"account={name}")
    users.submit(f"--account={name}", "--hold")


def change_weight(users, chance):
    _run(users, "scontrol", "update", f"NodeName={chance.choice(NODES[:3])}", f"Weight={chance.randrange(2, 9)}")


def edit_in_a_partition(users, _):
    """The edit is made on every host, as a careful hand would."""
    for host in (CONTROLLER, *NODES):
        add = f"grep -q =edited {_CONF} || echo PartitionName=edited Nodes=ALL >> {_CONF}"
        _run(users, "sh", "-c", f"[ ! -e {_CONF} ] || {add}", host=host)
    users.reconfigure()
    users.submit("--partition=edited")


def edit_a_node(users, chance):
    _run(users, "sed", "-i", "$a SlurmdDebug=debug", _CONF, host=chance.choice(NODES[:3]))


_ALL = (drain, resume, close_partition, create_partition, reserve, add_account, change_weight, edit_in_a_partition)
BY_HAND = {function.__name__: function for function in (*_ALL, edit_a_node)}
