"""The inventory of the random operations: how it begins, how it is rightly changed, and how it is got wrong."""

import copy
import subprocess

from tests.support.run import write_inventory

CONTROLLER, SPARE = "ctl1", "spare"
NODES = ["n1", "n2", "n3", "n4"]
HOSTS = [CONTROLLER, *NODES, SPARE]
GROUPS = {"slurm_controller": [CONTROLLER], "slurm_database": [CONTROLLER], "slurm_compute": NODES[:3]}
VARIABLES = {
    "slurm_config": {"SlurmdParameters": "config_overrides", "SchedulerParameters": "batch_sched_delay=0"},
    "slurm_hardware": {"sockets": 1, "cores_per_socket": 8, "threads_per_core": 1, "memory_mb": 4000},
    "slurm_partitions": [
        {"name": "main", "Nodes": "ALL", "Default": True},
        {"name": "side", "Nodes": "ALL"},
        {"name": "closed", "Nodes": "ALL"},
    ],
    "slurm_enforce_limits": True,
    "slurm_qos": [{"name": "long"}],
    "slurm_accounts": [
        {"name": "physics", "users": ["admin"], "qos": ["normal", "long"]},
        {"name": "arts", "users": ["daemon"]},
        {"name": "guests", "users": ["games"]},
    ],
    "slurm_reservations": [],
    "slurm_retire_timeout": 1,
    "backup_keep": 1,
}


class Inventory:
    def __init__(self, groups, variables):
        self.groups, self.variables = copy.deepcopy(groups), copy.deepcopy(variables)
        self.commits_back = 0

    def copy(self):
        return Inventory(self.groups, self.variables)

    @property
    def nodes(self):
        return [name for name in self.groups["slurm_compute"] if name not in self.groups.get("slurm_retired", ())]

    def named(self, variable, name):
        return next(entry for entry in self.variables[variable] if entry["name"] == name)


class Repository:
    """The administrator keeps the inventory in git, and commits every edit, right or wrong."""

    def __init__(self, hosts):
        self._hosts, self._folder, self._commits = hosts, hosts.base / "inventory", 0
        self._folder.mkdir()
        self._git("init", "--initial-branch=main")

    def check_out(self, inventory):
        """Return the inventory's path."""
        if self._commits:
            self._git("checkout", "main")
        if inventory.commits_back:
            self._git("checkout", f"main~{min(inventory.commits_back, self._commits - 1)}")
            return self._folder / "inventory.yml"
        members = {
            group: {name: self._hosts.host_vars(name) for name in names} for group, names in inventory.groups.items()
        }
        path = write_inventory(self._folder, members, **inventory.variables)
        self._git("add", ".")
        if self._git("status", "--porcelain"):
            self._git("commit", "--message=Change the inventory")
            self._commits += 1
        return path

    def _git(self, *arguments):
        argv = ["git", "-c", "user.name=Administrator", "-c", "user.email=admin@example.org", *arguments]
        return subprocess.run(argv, cwd=self._folder, capture_output=True, check=True).stdout


def change_setting(inventory, chance):
    key = chance.choice(["KillWait", "MinJobAge", "MaxJobCount", "InactiveLimit", "PriorityWeightAge"])
    inventory.variables["slurm_config"][key] = chance.randrange(400, 900) * (100 if key == "MaxJobCount" else 1)


def add_partition(inventory, chance):
    inventory.variables["slurm_partitions"].append({"name": f"added{chance.randrange(10**6)}", "Nodes": "ALL"})


def add_node(inventory, chance):
    """A retired node comes back in the same way."""
    name = chance.choice([name for name in NODES if name not in inventory.nodes] or NODES)
    inventory.groups["slurm_compute"] = sorted({*inventory.groups["slurm_compute"], name})
    inventory.groups["slurm_retired"] = [other for other in inventory.groups.get("slurm_retired", ()) if other != name]


def add_account(inventory, chance):
    inventory.variables["slurm_accounts"].append({"name": f"project{chance.randrange(10**6)}", "users": ["admin"]})


def raise_limit(inventory, chance):
    account = inventory.named("slurm_accounts", chance.choice(["physics", "arts"]))
    account["max_jobs"] = account.get("max_jobs", 100) + 50


def add_reservation(inventory, chance):
    window = {"start": f"{chance.randrange(2040, 2060)}-0{chance.randrange(1, 10)}-01", "duration": "1 hour"}
    entry = {"name": f"window{chance.randrange(10**6)}", "nodes": "ALL", "users": "root", **window}
    inventory.variables["slurm_reservations"].append({**entry, "flags": ["MAINT", "IGNORE_JOBS"]})


def retire_node(inventory, chance):
    if len(inventory.nodes) > 2:
        inventory.groups.setdefault("slurm_retired", []).append(chance.choice(inventory.nodes))


CHANGES = {
    "site": [change_setting, change_setting, add_partition, add_node, add_account],
    "accounts": [add_account, raise_limit, add_reservation],
    "retire": [retire_node],
}


def misspelt_group(inventory, chance):
    group = chance.choice(sorted(GROUPS))
    inventory.groups[group.replace("_", "")] = inventory.groups.pop(group)


def emptied_group(inventory, chance):
    inventory.groups[chance.choice(sorted(GROUPS))] = []


def moved_controller(inventory, _):
    inventory.groups["slurm_controller"] = [SPARE]


def moved_database(inventory, _):
    inventory.groups["slurm_database"] = [SPARE]


def moved_servers(inventory, _):
    inventory.groups.update(slurm_controller=[SPARE], slurm_database=[SPARE])


def dropped_node(inventory, chance):
    inventory.groups["slurm_compute"].remove(chance.choice(inventory.nodes))


def older_inventory(inventory, chance):
    inventory.commits_back = chance.randint(1, 4)


def wrong_hardware(inventory, chance):
    key, value = chance.choice([("memory_mb", 400), ("memory_mb", 40_000), ("cores_per_socket", 1), ("sockets", 2)])
    inventory.variables["slurm_hardware"][key] = value


def wrong_partition(inventory, chance):
    partition = inventory.named("slurm_partitions", chance.choice(["side", "closed"]))
    wrong = [{"MaxTime": "1"}, {"MaxNodes": 1}, {"DenyAccounts": "physics"}, {"name": f"{partition['name']}s"}]
    partition.update(chance.choice(wrong))


def wrong_setting(inventory, chance):
    wrong = [
        {"KillWait": "6O"},
        {"SelectType": "select/linear", "SelectTypeParameters": "CR_Memory"},
        {"SlurmctldPort": 6871},
        {"StateSaveLocation": "/var/lib/slurm/slurmcltd"},
        {"SlurmdSpoolDir": "/var/lib/slurm/slumrd"},
        {"AuthAltTypes": "rest_auth/jwt"},
        {"JobCompType": "jobcomp/filetxt", "JobCompLoc": "/missing/jobs.log"},
        {"PrologFlags": "Contain"},
        {"MaxJobCount": 5},
        {"MaxArraySize": 1},
    ]
    inventory.variables["slurm_config"].update(chance.choice(wrong))


def wrong_limit(inventory, chance):
    wrong = [{"max_wall": "1"}, {"qos": ["normal"]}, {"max_tres_mins_per_job": {"cpu": 0}}, {"grp_wall": "0"}]
    inventory.named("slurm_accounts", "physics").update(chance.choice(wrong))


def removed_account(inventory, chance):
    account = inventory.named("slurm_accounts", chance.choice(["arts", "guests"]))
    account.pop("users")
    account.pop("max_jobs", None)
    account["state"] = "absent"


def wrong_cluster_name(inventory, _):
    inventory.variables["slurm_cluster_name"] = "lap"


def _by_name(*functions):
    return {function.__name__: function for function in functions}


MISTAKES_IN_GROUPS = _by_name(
    misspelt_group, emptied_group, moved_controller, moved_database, moved_servers, dropped_node, older_inventory
)
MISTAKES = MISTAKES_IN_GROUPS | _by_name(
    wrong_hardware, wrong_partition, wrong_setting, wrong_limit, removed_account, wrong_cluster_name
)
# To override the refusal of one of these is to ask for another cluster, of which nothing can be expected.
NEVER_OVERRIDDEN = {"misspelt_group", "emptied_group", "moved_controller", "moved_database", "moved_servers"}
NEVER_OVERRIDDEN |= {"wrong_cluster_name", "wrong_setting", "older_inventory"}
