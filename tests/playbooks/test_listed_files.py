"""slurm_files, with nothing managed but the files."""

import hashlib
import subprocess

import pytest

from tests.support.planning import declared
from tests.support.run import BIN, LOCAL_FILES_ONLY, ansible_env, play, write_inventory

SECRET = "token hunter2hunter2\n"


@pytest.fixture
def run(tmp_path):
    def run(files, *options, succeeds=True, **variables):
        inventory = write_inventory(
            tmp_path,
            {
                "slurm_controller": {"head": {}},
                "slurm_compute": {"n1": {**declared(), "rack": "r1"}, "g1": declared()},
                "gpus": {"g1": {}},
            },
            **LOCAL_FILES_ONLY,
            slurm_cluster_name="lab",
            slurm_config_dir=f"{tmp_path}/{{{{ inventory_hostname }}}}",
            slurm_files=files,
            **variables,
        )
        return play("site.yml", inventory, *options, succeeds=succeeds)

    return run


def having(tmp_path, name):
    return {path.parts[len(tmp_path.parts)]: path.read_bytes() for path in tmp_path.glob(f"[hng][e1]*/{name}")}


def test_each_kind_of_file_reaches_its_hosts_and_goes_when_it_is_dropped(run, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/plugin.so").write_bytes(binary := b"\x7fELF\0\xff\xfe{{ x }}\r\n")
    (tmp_path / "rack.j2").write_text('["{{ inventory_hostname }}", "{{ rack | default("none") }}"]\n')
    (tmp_path / "token").write_text(SECRET)
    (tmp_path / "password").write_text("open")
    vault = f"--vault-password-file={tmp_path}/password"
    subprocess.run([BIN / "ansible-vault", "encrypt", vault, tmp_path / "token"], env=ansible_env(), check=True)
    (tmp_path / "n1").mkdir()
    (tmp_path / "n1/motd").write_text("hello\n")
    files = [
        {"name": "lib/plugin.so", "src": "plugin.so", "mode": "0755", "hosts": ["gpus"]},
        {"name": "rack.json", "template": "rack.j2", "hosts": "slurm_compute"},
        {"name": "token", "src": "token", "secret": True, "hosts": ["slurm_controller", "gpus"]},
        {"name": "motd", "content": "hello\n"},
    ]

    preview = run(files, vault, "--check", "--diff")
    assert having(tmp_path, "*") == {"n1": b"hello\n"}
    assert all(said in preview.output for said in ('+["n1", "r1"]', '+["g1", "none"]', "+(a new binary file)"))
    first = run(files, vault, "--diff", "-vvv")
    assert having(tmp_path, "lib/plugin.so") == {"g1": binary}
    assert (tmp_path / "g1/lib/plugin.so").stat().st_mode & 0o777 == 0o755
    assert having(tmp_path, "rack.json") == {"n1": b'["n1", "r1"]\n', "g1": b'["g1", "none"]\n'}
    assert having(tmp_path, "token") == dict.fromkeys(("head", "g1"), SECRET.encode())
    second = run(files, vault, "-vvv")
    assert second.changed == 0
    assert "Compare the host with the new configuration" not in second.output

    digest = hashlib.sha256(SECRET.encode()).hexdigest()
    open_to_all = [path.read_bytes() for path in tmp_path.glob("[hng][e1]*/*") if path.stat().st_mode & 0o047 == 0o044]
    (tmp_path / "g1/rack.json").write_text("edited")
    last = run([], vault, "--diff", "-vvv")
    for text in (preview.output, first.output, second.output, last.output, str(open_to_all)):
        assert "hunter2" not in text
        assert digest[:16] not in text
    assert having(tmp_path, "token") == {}
    assert not (tmp_path / "g1/lib").exists()
    assert (having(tmp_path, "motd"), having(tmp_path, "rack.json")) == ({"n1": b"hello\n"}, {"g1": b"edited"})
    assert "n1/motd is no longer managed. It is left in place, since hpcops.cluster found it there" in last.text
    assert "g1/rack.json is no longer managed. It is left in place, since it was edited by hand" in last.text
    assert run([]).changed == 0


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"src": "absent.conf"}, 'The entry "x" of slurm_files: absent.conf does not exist'),
        ({"template": "rack.j2"}, 'The entry "x" of slurm_files: rack.j2 fails for head'),
    ],
)
def test_source_that_fails_for_one_host_is_refused_before_any_write(run, tmp_path, entry, cause):
    (tmp_path / "rack.j2").write_text("{{ rack }}\n")
    assert cause in run([{"name": "x", **entry}], succeeds=False).text
    assert having(tmp_path, "*") == {}


def test_variable_that_the_site_has_listed_as_another_roles_is_not_read(run, tmp_path):
    run("theirs", slurm_prolog="/usr/bin/prolog", slurm_other_variables=["slurm_prolog", "slurm_fi*"])
    assert b"Prolog" not in having(tmp_path, "slurm.conf")["n1"]
