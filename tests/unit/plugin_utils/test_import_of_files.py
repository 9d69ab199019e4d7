"""Tests the conversion of the hosts' files to an inventory, without Ansible."""

import base64
import os

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.folder import describe, read_folder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host import site_files
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.config_folder import ConfigFolder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.files import HEADER
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release
from ansible_collections.hpcops.cluster.plugins.modules._slurm_own_files_info import survey
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import import choosing
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import.inventory_files import inventory_files
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import.other_files import VARIABLES_FILE, other_files
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import.site import Site
from ansible_collections.hpcops.cluster.plugins.plugin_utils._import.writing import InventoryFolder
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning import listed_files
from tests.support.adopting import lay_out

CONF = "ClusterName=lab\nSlurmctldHost=head\nNodeName=n[1-4] CPUs=4\n"
NODES = ["n1", "n2", "n3", "n4"]
SCRIPT = ("#!/bin/sh\n", 0o755)


class Import:
    """`own` has each host's files in addition to `everywhere`. None means that the host is unreachable."""

    def __init__(self, base, settings="", everywhere=None, groups=None, configless=(), **own):
        groups = {"slurm_controller": ["head"], "slurm_compute": NODES, **(groups or {})}
        reached = [host for host in ("head", *NODES) if own.get(host, {}) is not None]
        for host in reached:
            conf = {} if host in configless else {"slurm.conf": CONF + settings}
            lay_out(base / host, {**conf, **(everywhere or {}), **own.get(host, {})})
        info = describe(read_folder(f"{base}/head/slurm.conf"), ["variables"], parse_release("24.11"), print)
        hostvars = {host: {} for host in NODES}
        for host in reached:
            options = {"config_dir": str(base / host), "node": host, "settings": info["config"], "database": False}
            options["groups"] = [group for group in groups if host in groups[group]]
            hostvars[host] = {"__import_own_files": survey(options)}
        self.site = Site(info, "head", hostvars, groups)
        choice, copies = choosing.choose(self.site), {}
        self.copied = choice.to_copy()
        for host, names in self.copied.items():
            copies.update(site_files.copies_of(str(base / host), names))
        copies = {key: base64.b64decode(data).decode("utf-8", "surrogateescape") for key, data in copies.items()}
        self.texts, self.notes = other_files(self.site, choice, copies, str(base / "inventory"))
        self.variables_text = self.texts.get(VARIABLES_FILE, "")
        self.variables = yaml.safe_load(self.variables_text) or {}
        self.entries = {entry["name"]: entry for entry in self.variables.get("slurm_files", ())}
        self.hosts = {name: entry.get("hosts") for name, entry in self.entries.items()}
        self.places = {
            name.split("/")[1]: yaml.safe_load(self.texts[name]) for name in self.texts if "host_" in name[:5]
        }


@pytest.fixture(autouse=True)
def no_package_manager(monkeypatch):
    """tests/cluster/test_adoption.py uses a real package manager."""
    monkeypatch.setattr(site_files, "this_family", lambda: None)


def test_hosts_are_named_by_their_groups_and_each_text_is_copied_once(tmp_path):
    on_nodes = {"node": "n\n"}
    own = {"n1": {**on_nodes, "gpu": "g\n"}, "n2": {**on_nodes, "gpu": "g\n"}, "n3": {**on_nodes, "one": "n\n"}}
    imported = Import(tmp_path, "", {"all": "a\n"}, {"gpus": ["n1", "n2"], "third": ["n3"]}, n4=None, **own)
    assert imported.hosts == {"all": None, "gpu": ["gpus"], "node": ["slurm_compute"], "one": ["n3"]}
    assert sum(map(len, imported.copied.values())) == 3


def test_files_stay_on_the_controller_if_no_node_was_read(tmp_path):
    imported = Import(tmp_path, head={"mpi.conf": "#\n"}, **dict.fromkeys(NODES))
    assert imported.hosts == {"mpi.conf": ["slurm_controller"]}


def test_mode_is_given_only_where_it_would_change_nothing(tmp_path):
    files = {"same": ("", 0o444), "open": ("", 0o666), "mixed": ("", 0o644)}
    imported = Import(tmp_path, "", files, n2={"mixed": ("", 0o664)})
    modes = {name: entry.get("mode") for name, entry in imported.entries.items()}
    assert modes == {"same": "0444", "open": None, "mixed": None}
    assert imported.entries["same"]["owner"] == (tmp_path / "head/same").owner()


def test_only_the_most_common_version_is_imported_if_a_template_is_impossible(tmp_path):
    imported = Import(tmp_path, "", {"dos": "a\r\n", "unix": "a\n"}, head={"dos": "b\r\n", "unix": "b\n"})
    assert imported.hosts == {"dos": ["slurm_compute"], "unix": None}
    assert imported.texts[imported.entries["dos"]["src"]] == "a\r\n"
    assert "template" in imported.entries["unix"]
    assert imported.notes == [
        "Not imported: dos on head: it differs from the imported version, and a path can have only one entry."
    ]


def test_secret_unneeded_and_unsupported_files_are_not_copied(tmp_path):
    unneeded = ["a.bak", "a~", "a.before-hpcops.2", "a.rpmsave", "a.dpkg-old", "a.20240131", ".git/config", ".a.swp"]
    unneeded.append("a.edited-20260101T101010")
    secret = {"slurm.key": "k", "mine": ("x", 0o640), "closed/a": "x", "jwt": "k", "influx.conf": "DBPass=hunter2\n"}
    unmentioned = {"slurmdbd.conf": "StoragePass=hunter2\n", ".hpcops-lock.json": "{}", "hpcops-hardware.json": "{}"}
    unmentioned |= {"more.conf": "", "cgroup.conf": "Include limits.conf\n", "limits.conf": ""}
    unsupported = {"~a": "", "line\nbreak": "", os.fsdecode(b"\xff"): "", "huge": ""}
    lay_out(tmp_path / "head", {**dict.fromkeys(unneeded, "x"), **secret, **unmentioned, **unsupported, "kept": "x"})
    os.truncate(tmp_path / "head/huge", (listed_files.MAX_MIB << 20) + 1)
    (tmp_path / "head/closed").chmod(0o750)
    (tmp_path / "head/link").symlink_to("kept")
    os.mkfifo(tmp_path / "head/pipe")
    imported = Import(
        tmp_path,
        f"Include {tmp_path}/head/more.conf\nAuthAltParameters=jwt_key={tmp_path}/head/jwt\n",
        n1={"mine": "x"},
    )
    assert list(imported.entries) == list(imported.copied["head"]) == ["kept"]
    for name in ("a.bak", ".git", "slurm.key", "mine", "closed", "jwt", "influx.conf", "~a", "huge", "link", "pipe"):
        assert f"#   {name} on head: " in imported.variables_text
    assert "mine on n1: another host keeps it secret" in imported.variables_text
    assert not [word for word in ("hunter2", *unmentioned) if word in imported.variables_text]
    assert site_files.MAX_MIB == listed_files.MAX_MIB


def test_limits_leave_out_what_slurm_does_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(choosing, "MAX_FILES", 2)
    monkeypatch.setattr(site_files, "MAX_EXAMINED", 6)
    imported = Import(tmp_path, head={"topology.yaml": "", **{f"a/{number}": "" for number in range(9)}})
    assert list(imported.entries) == ["topology.yaml", "a/0"]
    assert "a/3 on head: slurm_files allows only 2 files" in imported.variables_text
    assert "a/4 and the rest on head: only 6 files" in imported.variables_text


def test_scripts_come_from_the_hosts_that_run_them(tmp_path):
    scripts = {"pro.d/1": SCRIPT, "pro.d/2.old": SCRIPT, "pro.d/README": "x", "ctld": SCRIPT, "boot": SCRIPT}
    lay_out(tmp_path / "bin", {**scripts, "nhc": SCRIPT, "elf": (b"\x7fELF", 0o755), "closed/x": SCRIPT})
    (tmp_path / "bin/closed").chmod(0o700)
    named = {"Prolog": "pro.d/*", "PrologSlurmctld": "ctld", "HealthCheckProgram": "nhc", "TaskProlog": "elf"}
    named |= {"RebootProgram": "boot now", "Epilog": "closed/x", "TaskEpilog": "absent"}
    imported = Import(tmp_path, "".join(f'{key}="{tmp_path}/bin/{name}"\n' for key, name in named.items()))
    assert {name.removeprefix(f"{tmp_path}/bin/"): hosts for name, hosts in imported.hosts.items()} == {
        "ctld": ["slurm_controller"],
        **{name: ["slurm_compute"] for name in ("boot", "pro.d/1", "pro.d/2.old")},
    }
    assert (
        "README on n[1-4]: slurm.conf names it as a program, and slurm_files refuses its mode 0644"
        in imported.variables_text
    )
    assert f"#   slurm_prolog:\n#     - .files{tmp_path}/bin/pro.d/1\n" in imported.variables_text


@pytest.mark.parametrize(
    ("plugins", "text", "is_variable"),
    [("require_timelimit,lua", "--\n", True), ("require_timelimit", "--\n", False), ("lua", "--\r\n", False)],
)
def test_submit_filter_is_the_variable_unless_that_would_change_something(tmp_path, plugins, text, is_variable):
    imported = Import(tmp_path, f"JobSubmitPlugins={plugins}\n", head={"job_submit.lua": text})
    assert ("slurm_job_submit_lua" in imported.variables, "job_submit.lua" not in imported.entries) == (
        is_variable,
    ) * 2
    assert imported.texts[f".files{tmp_path}/head/job_submit.lua"] == text


TREE = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\nSwitchName=top Switches=a,b\n"


def test_blocks_become_variables(tmp_path):
    text = f"{HEADER}\n\nBlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n[3-4]\nBlockSizes=2,4\n"
    imported = Import(tmp_path, "TopologyPlugin=topology/block\n", {"topology.conf": text})
    assert imported.variables == {"slurm_block_sizes": [2, 4]}
    assert [imported.places[node]["slurm_block"] for node in NODES] == ["b1", "b1", "b2", "b2"]


@pytest.mark.parametrize(
    ("text", "own", "why"),
    [
        (TREE.replace("n3", "n3 LinkSpeed=2"), {}, "would need a reconfigure"),
        ("".join(reversed(TREE.splitlines(keepends=True))), {}, "would need a reconfigure"),
        (TREE + "SwitchName=top2 Switches=a,b\n", {}, "would need a reconfigure"),
        (TREE.replace("=a,b", "=a,b,top"), {}, "would need a reconfigure"),
        (TREE.replace("n3", "cloud[1-2]"), {}, "cloud[1-2] is not a host"),
        (TREE + "Include other.conf\n", {}, "an Include"),
        (TREE, {"n4": {"topology.conf": "#\n"}}, "not every host has the same"),
    ],
)
def test_topology_that_the_variables_cannot_express_stays_a_file(tmp_path, text, own, why):
    imported = Import(tmp_path, "TopologyPlugin=topology/tree\n", {"topology.conf": text}, **own)
    assert (imported.hosts, imported.places) == ({"topology.conf": None}, {})
    assert why in imported.notes[0]


def test_variables_of_a_host_are_not_hidden(tmp_path):
    lay_out(tmp_path / "inventory", {"host_vars/n2.yml": "rack: 1\n"})
    imported = Import(tmp_path, "TopologyPlugin=topology/tree\n", {"topology.conf": f"{HEADER}\n\n{TREE}"})
    assert imported.places == {}
    assert "host_vars/n2.yml" in imported.notes[0]


@pytest.mark.parametrize("word", ["enable_configless", "Enable_Configless"])
def test_configless_nodes_stay_configless_and_count_as_having_the_sent_files(tmp_path, word):
    own = {"head": {"plugstack.conf": "#\n", "notes": "x\n"}, "n1": {"oci.conf": "#\n"}}
    imported = Import(tmp_path, f"SlurmctldParameters={word}\n", configless=NODES, **own)
    assert imported.hosts == {"plugstack.conf": None, "notes": ["slurm_controller"]}
    assert "oci.conf on n1: configless nodes get it from the controller" in imported.variables_text
    assert "slurm_configless: true" in inventory_files(imported.site, {})[0]["group_vars/all/slurm.yml"]


def test_secret_that_site_yml_would_remove_is_named(tmp_path):
    ConfigFolder(str(tmp_path / "n1"), "n1").write([ManagedFile("licence", "x", 0o600, secret=True)])
    assert "site.yml wrote licence, and would remove" in Import(tmp_path).notes[-1]


def test_file_that_changed_since_the_survey_is_not_copied(tmp_path):
    wanted = Import(tmp_path, head={"a": "x"}).copied["head"]
    (tmp_path / "head/a").write_text("password=hunter2")
    with pytest.raises(InputError, match="changed during the import"):
        site_files.copies_of(str(tmp_path / "head"), wanted)


def test_copies_follow_the_cluster_unless_they_were_edited(tmp_path):
    def write(copies, overwrite=False):
        InventoryFolder(str(tmp_path), {}, copies, overwrite).write()
        return {
            path.name.partition(".")[0] + ("~" if path.name.endswith("~") else ""): path.read_text()
            for path in tmp_path.glob("*/*")
        }

    write({"f/a": "1", "f/b": "1", "g/c": "1"})
    assert write({"f/a": "2", "f/b": "1"}) == {"a": "2", "b": "1"}
    assert not (tmp_path / "g").exists()
    (tmp_path / "f/b").write_text("mine")
    for copies in ({"f/a": "3", "f/b": "1"}, {"f/a": "3"}):
        with pytest.raises(RefusedError, match="f/b has content that no import wrote"):
            write(copies)
    with pytest.raises(RefusedError, match="f/a is in the way"):
        write({"f/a/x": "1"}, overwrite=True)
    assert (tmp_path / "f/a").read_text() == "2"
    assert write({"f/a": "3"}, overwrite=True) == {"a": "3", "b~": "mine"}
