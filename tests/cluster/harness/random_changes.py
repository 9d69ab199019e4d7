"""Changes of a small cluster's settings, nodes, partitions, accounts and QOS. They depend on nothing but the seed."""

import copy
from dataclasses import dataclass, field

_SCHEDULER = "batch_sched_delay=0,sched_interval=1"
_FIRST_SETTINGS = {
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "Licenses": "matlab:8,ansys:4",
    "ReconfigFlags": "KeepPartState",
    "SchedulerParameters": _SCHEDULER,
    "JobAcctGatherType": "jobacct_gather/none",
    "AccountingStorageEnforce": "limits,qos",
    # The log then says when a node has registered, and when the scheduler has run.
    "SlurmctldDebug": "debug2",
}
# None takes a setting out.
_EVERYDAY = {
    "KillWait": [10, 60],
    "MinJobAge": [600, 3600],
    "SlurmdTimeout": [200, 600],
    "MessageTimeout": [20, 30],
    "InactiveLimit": [0, 600],
    "OverTimeLimit": [5, "UNLIMITED"],
    "CompleteWait": [0, 1],
    "DefMemPerCPU": [50, 100, 200],
    "MaxMemPerCPU": [150, 4000, None],
    "MaxStepCount": [100, 50000],
    "MaxTasksPerNode": [2, 128],
    "JobRequeue": [0, 1],
    "ReturnToService": [0, 1, 2],
    "TreeWidth": [2, 16],
    "FirstJobId": [1000, 5000],
    "EnforcePartLimits": ["ALL", "ANY", "NO"],
    "PrivateData": ["jobs,usage", "nodes,partitions,reservations", None],
    "Epilog": ["/bin/true", None],
    "PropagateResourceLimitsExcept": ["MEMLOCK", None],
    "AccountingStoreFlags": ["job_comment", None],
    "AccountingStorageEnforce": ["associations", "limits,qos", "safe,qos", None],
    "DependencyParameters": ["kill_invalid_depend", None],
    "ReconfigFlags": ["KeepPartInfo", "KeepPartState", None],
    "SlurmctldParameters": ["idle_on_node_suspend", None],
    "JobCompType": ["jobcomp/none", None],
    "GresTypes": ["gpu,mps", "gpu"],
}
_SCHEDULING = {
    "PriorityType": ["priority/basic", "priority/multifactor"],
    "PriorityWeightAge": [0, 1000],
    "PriorityWeightFairshare": [0, 10000],
    "PriorityDecayHalfLife": ["1-0", "14-0"],
    "SchedulerType": ["sched/builtin", "sched/backfill"],
    "SchedulerParameters": [
        f"{_SCHEDULER},{more}" for more in ("bf_continue", "pack_serial_at_end", "nohold_on_prolog_fail")
    ],
}
_LIMITS = {
    "MaxJobCount": [8, 20, 500, 20000],
    "MaxArraySize": [0, 4, 100, 5001],
    "Licenses": ["matlab:8,ansys:4,comsol:1", "matlab:20,ansys:4", "matlab:1,ansys:1", "matlab:8", "ansys:4", None],
    "SelectTypeParameters": ["CR_Core", "CR_CPU", "CR_CPU_Memory", "CR_Socket_Memory", "CR_Core_Memory,CR_LLN"],
}
_ON_NODES = {
    "PrologFlags": ["Contain", None],
    "TaskProlog": ["/bin/true", None],
    "SlurmdDebug": ["verbose", None],
    "KillOnBadExit": [0, 1],
    "PropagatePrioProcess": [0, 1],
    "UnkillableStepTimeout": [120, 300],
    "JobAcctGatherFrequency": ["task=10", None],
    "SrunPortRange": ["60001-63000", None],
}
# -1 removes a limit.
_SHARED_LIMITS = {
    "max_wall": ["01:00:00", "05:00:00", "2-00:00:00", -1],
    "max_tres_per_job": [{"cpu": 1}, {"cpu": 64}, {"node": 1}, {"gres/gpu": 1}, {"mem": 1000}],
    "grp_tres": [{"cpu": 4}, {"cpu": 200}, {"gres/gpu": 2}],
    "max_tres_mins_per_job": [{"cpu": 100}, {"cpu": 1000000}],
    "grp_tres_mins": [{"cpu": 10000000}],
    "grp_jobs": [0, 3, 100],
    "priority": [1, 50],
}
_ACCOUNT_KEYS = {
    **_SHARED_LIMITS,
    "max_jobs": [0, 2, -1],
    "fairshare": [1, 100],
    "qos": [["normal"], ["normal", "long", "high"]],
}
_QOS_KEYS = {
    **_SHARED_LIMITS,
    "max_jobs_per_user": [1, 50],
    "max_tres_per_user": [{"cpu": 2}, {"cpu": 100}],
    "flags": [["DenyOnLimit"], ["OverPartQOS"]],
}
_PARTITION_KEYS = {
    "MaxTime": ["1", "30", "7-00:00:00"],
    "DefaultTime": ["1"],
    "MaxNodes": [1, 4],
    "MinNodes": [0, 2],
    "MaxCPUsPerNode": [1, 64],
    "MaxMemPerNode": [50, 64000],
    "AllowGroups": ["ann", "ALL"],
    "AllowAccounts": ["physics", "ALL"],
    "DenyQos": ["normal", "high"],
    "QOS": ["long"],
    "PriorityTier": [1, 5, 20],
    "OverSubscribe": ["NO", "FORCE:2", "EXCLUSIVE"],
    "State": ["UP", "DOWN", "DRAIN", "INACTIVE"],
    "Hidden": ["YES", "NO"],
    "RootOnly": ["YES", "NO"],
}


@dataclass
class Node:
    port: int
    sockets: int = 2
    cores: int = 4
    threads: int = 1
    memory: int = 16000
    gpus: int = 0
    gpu_type: str = "a100"
    first_device: int = 0
    features: str = "ib"
    weight: int = 1

    def line(self, name):
        gres = f" Gres=gpu:{self.gpu_type}:{self.gpus}" * bool(self.gpus)
        return (
            f"NodeName={name} NodeAddr=127.0.0.1 Port={self.port} Sockets={self.sockets} CoresPerSocket={self.cores} "
            f"ThreadsPerCore={self.threads} RealMemory={self.memory} Features={self.features} "
            f"Weight={self.weight}{gres}"
        )

    def gres_line(self, name):
        files = f"/dev/nvidia[{self.first_device}-{self.first_device + self.gpus - 1}]"
        return f"NodeName={name} Name=gpu Type={self.gpu_type} File={files}\n" * bool(self.gpus)


@dataclass
class Partition:
    nodes: list
    keys: dict = field(default_factory=dict)


@dataclass
class Shape:
    settings: dict
    nodes: dict
    partitions: dict
    accounts: dict  # the entries of slurm_accounts, by name
    qos: dict

    @property
    def has_full_queue(self):
        return (self.settings.get("MaxJobCount") or 10000) < 100

    def entries(self):
        return [[{"name": name, **keys} for name, keys in own.items()] for own in (self.accounts, self.qos)]

    def content(self):
        return self.files(), copy.deepcopy(self.entries())

    def files(self):
        lines = [f"{key}={value}" for key, value in self.settings.items() if value is not None]
        lines += [node.line(name) for name, node in self.nodes.items()]
        for name, partition in self.partitions.items():
            keys = {"Nodes": ",".join(partition.nodes) or '""', **partition.keys}
            lines.append(f"PartitionName={name} " + " ".join(f"{key}={value}" for key, value in keys.items()))
        return {
            "slurm.conf": "".join(f"{line}\n" for line in lines),
            "gres.conf": "".join(node.gres_line(name) for name, node in self.nodes.items()),
        }


def first_shape(settings):
    """`settings` are those that a sandbox needs."""
    nodes = {f"c{n}": Node(17000 + n) for n in range(1, 6)}
    nodes |= {"g1": Node(17006, gpus=4), "g2": Node(17007, gpus=2, gpu_type="h100")}
    nodes["c2"].features = "ib,bigmem"
    partitions = {
        "main": Partition(list(nodes), {"Default": "YES"}),
        "gpu": Partition(["g1", "g2"]),
        "urgent": Partition(["c1", "c2", "c3"], {"PriorityTier": 10}),
        "closed": Partition(["c3", "c4"]),
        "spare": Partition(["c4", "c5"]),
    }
    # cy has no account.
    accounts = {
        "physics": {"users": ["ann"], "qos": ["normal", "long", "high"]},
        "biology": {"users": ["bob"], "qos": ["normal", "long", "high"]},
        "guests": {},
    }
    return Shape({**settings, **_FIRST_SETTINGS}, nodes, partitions, accounts, {"normal": {}, "long": {}, "high": {}})


def changed(shape, chance):
    """A shape that differs in one, two or three things, and the words for them."""
    while True:
        new, words = copy.deepcopy(shape), []
        # Few jobs can be submitted while these last, so the next change takes them back.
        if shape.has_full_queue:
            words.append(_set(new, "MaxJobCount", None))
        if shape.settings["SelectType"] == "select/linear":
            words += [_set(new, key, _FIRST_SETTINGS[key]) for key in ("SelectType", "SelectTypeParameters")]
        for change in chance.choices(list(_CHANGES), list(_CHANGES.values()), k=chance.choice((1, 1, 1, 2, 2, 3))):
            before = new.content()
            said = change(new, chance)
            words += [said] * (new.content() != before)
        if new.content() != shape.content():
            return new, "; ".join(words)


def _set(shape, key, value):
    shape.settings[key] = value
    return f"{key}={value}"


def _one_of(choices):
    def change(shape, chance):
        key = chance.choice(list(choices))
        return _set(shape, key, chance.choice(choices[key]))

    return change


def _select_type(shape, _):
    return f"{_set(shape, 'SelectType', 'select/linear')} {_set(shape, 'SelectTypeParameters', 'CR_Memory')}"


def _preemption(shape, chance):
    mode = chance.choice(["REQUEUE", "CANCEL", "SUSPEND,GANG", None])
    kind = chance.choice(["preempt/partition_prio", "preempt/qos"])
    shape.qos["high"]["preempt"] = ["normal"] if kind == "preempt/qos" else []
    return f"{_set(shape, 'PreemptType', mode and kind)} {_set(shape, 'PreemptMode', mode)}"


def _entry_key(kind, names, choices):
    def change(shape, chance):
        name, key = chance.choice(names), chance.choice(list(choices))
        getattr(shape, kind)[name][key] = value = chance.choice(choices[key])
        return f"{name} {key}={value}"

    return change


def _add_user(shape, chance):
    shape.accounts["biology"]["users"].append(f"user{chance.randrange(1000)}")
    return "add a user"


def _guests(shape, _):
    """slurmctld purges the reservation of a removed account when it next reads its files, so those change too."""
    is_removed = shape.accounts.pop("guests", None) is not None
    shape.accounts.update({} if is_removed else {"guests": {}})
    wait = _set(shape, "BatchStartTimeout", 20 if is_removed else None)
    return f"{'remove' if is_removed else 'add'} guests {wait}"


def _add_node(shape, chance):
    # The name decides where it stands among the others, and so which of them get another index.
    port = chance.choice(sorted(set(range(17010, 17100)) - {node.port for node in shape.nodes.values()}))
    name = f"{chance.choice('adz')}{port % 100}"
    shape.nodes[name] = Node(port, gpus=chance.choice([0, 0, 2]))
    if shape.partitions:
        shape.partitions[chance.choice(list(shape.partitions))].nodes.append(name)
    return f"add {name}"


def _remove_node(shape, chance):
    name = chance.choice(list(shape.nodes))
    if len(shape.nodes) > 4:
        del shape.nodes[name]
        for partition in shape.partitions.values():
            partition.nodes = [member for member in partition.nodes if member != name]
    return f"remove {name}"


def _node_key(choices, of_gpus=False):
    def change(shape, chance):
        name = chance.choice([name for name, node in shape.nodes.items() if node.gpus and of_gpus] or list(shape.nodes))
        key = chance.choice(list(choices))
        old, new = getattr(shape.nodes[name], key), chance.choice(choices[key])
        setattr(shape.nodes[name], key, new)
        return f"{name} {key} {old}->{new}"

    return change


def _add_partition(shape, chance):
    name = chance.choice([name for name in first_shape({}).partitions if name not in shape.partitions] or ["x", "y"])
    shape.partitions.setdefault(name, Partition(chance.sample(list(shape.nodes), 3)))
    return f"add partition {name}"


def _remove_partition(shape, chance):
    name = chance.choice(list(shape.partitions))
    if len(shape.partitions) > 3:
        del shape.partitions[name]
    return f"remove partition {name}"


def _rename_partition(shape, chance):
    name = chance.choice(list(shape.partitions))
    shape.partitions[f"{name}{chance.randrange(100)}"] = shape.partitions.pop(name)
    return f"rename partition {name}"


def _partition_members(shape, chance):
    name = chance.choice(list(shape.partitions))
    members = shape.partitions[name].nodes
    node = chance.choice(members if members and chance.random() < 0.7 else list(shape.nodes))
    (members.remove if node in members else members.append)(node)
    return f"partition {name} {'gets' if node in members else 'loses'} {node}"


def _partition_key(shape, chance):
    name, key = chance.choice(list(shape.partitions)), chance.choice(list(_PARTITION_KEYS))
    shape.partitions[name].keys[key] = value = chance.choice(_PARTITION_KEYS[key])
    return f"partition {name} {key}={value}"


# Each with its weight.
_CHANGES = {
    _one_of(_EVERYDAY): 14,
    _one_of(_SCHEDULING): 5,
    _one_of(_LIMITS): 14,
    _one_of(_ON_NODES): 8,
    _entry_key("accounts", ["physics", "biology"], _ACCOUNT_KEYS): 14,
    _entry_key("qos", ["normal", "long", "high"], _QOS_KEYS): 12,
    _add_user: 2,
    _guests: 2,
    _select_type: 1,
    _preemption: 4,
    _add_node: 4,
    _remove_node: 7,
    _node_key({"sockets": [1, 2, 4], "cores": [2, 4, 8], "threads": [1, 2]}): 7,
    _node_key({"memory": [500, 8000, 32000], "features": ["ib", "eth", "ib,bigmem"], "weight": [1, 50]}): 6,
    _node_key({"gpus": [0, 1, 2, 4, 6], "gpu_type": ["a100", "h100"], "first_device": [0, 2]}, of_gpus=True): 8,
    _node_key({"gpus": [1, 2]}): 1,
    _add_partition: 3,
    _remove_partition: 4,
    _rename_partition: 2,
    _partition_members: 7,
    _partition_key: 9,
}
