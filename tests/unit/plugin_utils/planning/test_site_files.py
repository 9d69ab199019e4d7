import subprocess

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.planning import Sources, declared, lines, planned, texts

NODES = {"n1": declared(), "n2": declared()}
X = {"name": "x", "content": "text"}


def plan(*files, **variables):
    return planned(NODES, {"gpus": ["n2"]}, slurm_files=list(files), **variables)


def file_of(found, name):
    return next(file for file in found.files if file.name == name)


def placed(variable, *places, **variables):
    nodes = {f"n{number}": {**declared(), variable: place} for number, place in enumerate(places, 1)}
    return planned(nodes, **variables)


class TestListedFiles:
    @pytest.mark.parametrize(
        ("entry", "cause"),
        [
            ({"name": "../passwd"}, "name contains `..`"),
            ({"name": "/etc/slurm/a/../../x"}, "name contains `..`"),
            ({"name": "a/"}, "not a valid file name"),
            ({"name": "/etc"}, "reserved for the collection"),
            ({"name": "/etc/slurm//gres.conf"}, "Use slurm_gres_config"),
            ({"name": ".hpcops-lock.json"}, "reserved for the collection"),
            ({"name": "/etc/slurm/first"}, "an earlier entry is for first too"),
            ({"name": "./first/x"}, "cannot also be a folder"),
            ({"content": None, "src": "gone"}, "gone does not exist"),
            ({"src": "a"}, "it has src and content"),
            ({"content": {"A": 1}}, "is not text"),
            ({"mode": 755}, "Give octal digits in quotes"),
            ({"mode": 400}, "Give octal digits in quotes"),
            ({"mode": "0999"}, "Give octal digits in quotes"),
            ({"mode": "4755"}, "has a setuid, setgid or sticky bit"),
            ({"mode": "0644", "secret": "yes"}, "opens it to every user"),
            ({"host": "gpus"}, "Did you mean hosts?"),
            ({"hosts": ["gpu"]}, "Did you mean gpus?"),
            ({"hosts": []}, "omit hosts"),
            ({"on_change": "reboot"}, "Give one of: nothing, reconfigure"),
            ({"content": "x" * ((8 << 20) + 1)}, "the limit is 8 MiB"),
        ],
    )
    def test_bad_entry_is_named(self, entry, cause):
        with pytest.raises(InputError) as error:
            plan({**X, "name": "first"}, {**X, **entry})
        assert str(error.value).startswith(f'The entry "{entry.get("name", "x")}" of slurm_files: ')
        assert cause in str(error.value)

    @pytest.mark.parametrize("mode", ["0750", "750", "0o750", 0o750])
    def test_mode_as_people_write_it(self, mode):
        assert file_of(plan({**X, "Mode": mode}), "x").mode == 0o750

    @pytest.mark.parametrize(
        ("name", "release", "action"),
        [
            ("acct_gather.conf", "22.05", "restart all daemons"),
            ("acct_gather.conf", "24.11", "reconfigure"),
            ("topology.conf", "22.05", "reconfigure"),
            ("job_submit.lua", "22.05", "nothing"),
            ("/etc/enroot/enroot.conf", "22.05", "nothing"),
        ],
    )
    def test_least_action(self, name, release, action):
        assert file_of(plan({**X, "name": name}, slurm_version=release), name).on_change == action

    def test_host_is_given_only_its_own_files(self):
        sources = Sources(templates={"t": {"n1": "one", "n2": "two"}})
        found = plan(
            {**X, "hosts": "gpus"}, {"name": "t", "template": "t", "hosts": ["slurm_compute"]}, sources=sources
        )
        own = {name: {file.name: file.text for file in found.files_of(name, ["compute"])[3:]} for name in NODES}
        assert own == {"n1": {"t": "one"}, "n2": {"x": "text", "t": "two"}}
        assert "two" not in str(found.for_primary())
        assert len(found.for_primary().files) == 3

    def test_file_that_slurm_conf_names_as_a_program_is_executable(self):
        config = {"Epilog": "/etc/slurm/e/*", "PrologSlurmctld": "/opt/p"}
        found = plan({**X, "name": "e/1"}, {**X, "name": "/opt/p"}, slurm_config=config)
        assert [(file.mode, file.run_by) for file in found.files[3:]] == [
            (0o755, ["compute"]),
            (0o755, ["primary", "backup"]),
        ]
        with pytest.raises(InputError, match="it is the PrologSlurmctld, and its mode is not executable"):
            plan({**X, "name": "/opt/p", "mode": "0644"}, slurm_config=config)

    def test_included_files_are_read_from_the_plan(self):
        files = {"name": "lab.conf", "content": "include sub/b # more\n"}, {"name": "sub/b", "content": "KillWait=7\n"}
        assert "\nKillWait=7\n" in plan(*files, slurm_config={"Include": "/etc/slurm/%c.conf"}).slurm_conf

    @pytest.mark.parametrize(
        ("entry", "cause"),
        [
            ({"content": "A=1\nnonsense\n"}, "x, line 2: This is not Key=value"),
            ({"content": "\ufeffKillWait=7\n"}, "begins with a byte order mark"),
            ({"content": "Include x\n"}, "x includes itself"),
            ({"content": "", "secret": True}, "every user's commands must read it"),
            ({"content": "", "hosts": "gpus"}, "the same on every host"),
        ],
    )
    def test_included_file_that_would_break_slurm_is_refused(self, entry, cause):
        with pytest.raises(InputError, match=cause):
            plan({**X, **entry}, slurm_config={"Include": "x"})

    @pytest.mark.parametrize(
        ("release", "sent"),
        [("22.05", "a.conf mpi.conf"), ("24.11", "a.conf mpi.conf p"), ("26.05", "a.conf mpi.conf p topology.yaml")],
    )
    def test_what_slurm_sends_a_configless_node(self, release, sent):
        """As slurmd_config_files and new_config_response have it in each release's source."""
        files = [{"name": name, "content": ""} for name in ("a.conf", "mpi.conf", "p", "topology.yaml", "other")]
        config = {"Include": "a.conf", "Prolog": "p"}
        found = plan(*files, slurm_configless=True, slurm_version=release, slurm_config=config)
        assert [file.name for file in found.files[3:] if file.is_sent] == sent.split()

    def test_file_that_is_sent_must_be_on_the_controller(self):
        with pytest.raises(InputError, match="configless nodes get the controller's"):
            plan({**X, "name": "oci.conf", "hosts": "gpus"}, slurm_configless=True)


class TestScripts:
    @pytest.mark.parametrize(("kind", "ran"), [("prolog", "z a"), ("epilog", "z a last")])
    def test_they_run_in_order_and_only_an_epilog_goes_on_after_a_failure(self, tmp_path, kind, ran):
        scripts = {"z $x": "echo z", "b/run": "echo a; exit 3", "a/run": "echo last; exit 4"}
        sources = Sources({name: f"#!/bin/sh\n{body}\n" for name, body in scripts.items()})
        found = plan(sources=sources, **{f"slurm_{kind}": list(scripts)})
        for file in found.files[3:]:
            (tmp_path / file.name).parent.mkdir(exist_ok=True)
            (tmp_path / file.name).write_text(file.text)
            (tmp_path / file.name).chmod(file.mode)
        done = subprocess.run(
            [tmp_path / f"{kind}.sh"], env={"PATH": "/none"}, capture_output=True, text=True, check=False
        )
        assert (done.stdout.split(), done.returncode) == (ran.split(), 3)
        assert lines(found, kind.title() + "=") == [f"{kind.title()}=/etc/slurm/{kind}.sh"]

    @pytest.mark.parametrize(
        ("variables", "cause"),
        [
            ({"slurm_prolog": ["bare"]}, "slurm_prolog: bare does not begin with #!"),
            ({"slurm_epilog": "gone"}, "slurm_epilog: gone does not exist"),
            ({"slurm_prolog": "ok", "slurm_config": {"prolog": "/mine"}}, "slurm_prolog sets Prolog .* Keep one"),
            ({"slurm_prolog": "ok", "slurm_files": [{**X, "name": "prolog.sh"}]}, 'entry "prolog.sh" .* Keep one'),
            ({"slurm_job_submit_lua": "function\nend"}, "not its text"),
        ],
    )
    def test_refusals(self, variables, cause):
        with pytest.raises(InputError, match=cause):
            planned(NODES, sources=Sources({"bare": "echo\n", "ok": "#!/bin/sh\n"}), **variables)

    @pytest.mark.parametrize(("own", "both"), [("throttle", "throttle,lua"), ("job_submit/lua", "job_submit/lua")])
    def test_submit_filter_joins_the_sites_plugins(self, own, both):
        found = plan(sources=Sources({"f": ""}), slurm_job_submit_lua="f", slurm_config={"JobSubmitPlugins": own})
        assert lines(found, "JobSubmitPlugins") == [f"JobSubmitPlugins={both}"]


class TestTopology:
    def test_tree(self):
        found = placed("slurm_switch", "core/a/l1", " core / a / l1/", ["core", "b", "l2"], None)
        assert texts(found)["topology.conf"].splitlines()[2:] == [
            "SwitchName=l1 Nodes=n[1-2]",
            "SwitchName=l2 Nodes=n3",
            "SwitchName=a Switches=l1",
            "SwitchName=b Switches=l2",
            "SwitchName=core Switches=a,b",
        ]
        assert [warning[:28] for warning in found.warnings] == ["topology.conf leaves out n4,"]

    def test_islands_are_named(self):
        assert "No switch is above all of l[1-2]" in placed("slurm_switch", "l1", "l2").warnings[0]

    def test_blocks_are_in_the_order_of_their_numbers(self):
        found = placed("slurm_block", "b10", "b9", "b9", slurm_version="24.11", slurm_block_sizes="1, 2")
        assert lines(found, "Block", "topology.conf") == [
            "BlockName=b9 Nodes=n[2-3]",
            "BlockName=b10 Nodes=n1",
            "BlockSizes=1,2",
        ]
        assert lines(found, "Topology") == ["TopologyPlugin=topology/block"]

    @pytest.mark.parametrize(
        ("variable", "places", "cause"),
        [
            ("slurm_switch", ["core", "core/l1"], "puts both n1 and the switch l1 under core"),
            ("slurm_switch", ["a/b/l1", "b/a/l2"], "has a loop"),
            ("slurm_switch", ["core//l1"], "A switch in slurm_switch of n1 is ''"),
            ("slurm_switch", ["l1 Nodes=x"], "Give a name of letters"),
            ("slurm_block", ["b1"], "needs Slurm 23.11 or later, and this is 22.05"),
        ],
    )
    def test_refusals(self, variable, places, cause):
        with pytest.raises(InputError, match=cause):
            placed(variable, *places, slurm_version="22.05")


class TestPrivateTmp:
    @pytest.mark.parametrize(
        ("release", "line"),
        [("25.05", "JobContainerType=job_container/tmpfs"), ("25.11", "NamespaceType=namespace/tmpfs")],
    )
    def test_plugin_of_the_release(self, release, line):
        found = plan(slurm_private_tmp="/local/", slurm_version=release, slurm_config={"PrologFlags": "X11"})
        assert {line, "PrologFlags=X11,Contain"} <= set(found.slurm_conf.splitlines())
        assert lines(found, "BasePath", "job_container.conf") == ["BasePath=/local"]

    @pytest.mark.parametrize("value", [True, "local", "/", "/tmp/jobs", "/a b"])
    def test_folder_that_cannot_work_is_refused(self, value):
        with pytest.raises(InputError, match="slurm_private_tmp is"):
            plan(slurm_private_tmp=value)
