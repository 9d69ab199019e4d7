"""The supplied key's way from the vault to the module. tests/cluster has munge running on such a key."""

import base64
import subprocess
import sys

import yaml

from tests.support.planning import MANAGED
from tests.support.run import BIN, ansible_env, play, write_inventory

# Every byte, with line ends and blanks where a reader of text would drop them.
KEY = b"\xef\xbb\xbf \r\n{{ 1 }}" + bytes(range(256)) + b"\n "
# The module gets this as its host's key, and compares the one that it is sent.
STAND_IN = """\
import builtins, os.path
def moved(function):
    return lambda path, *more, **named: function({path!r} if path == "/etc/munge/munge.key" else path, *more, **named)
builtins.open, os.path.exists = moved(open), moved(os.path.exists)
"""


def test_vaulted_binary_key_arrives_byte_for_byte_and_never_shows(tmp_path):
    for name in ("in-place", "vaulted"):
        (tmp_path / name).write_bytes(KEY)
    (tmp_path / "other").write_bytes(KEY[:-1])
    (tmp_path / "empty").touch()
    (tmp_path / "sitecustomize.py").write_text(STAND_IN.format(path=str(tmp_path / "in-place")))
    (tmp_path / "password").write_text("open\n")
    vault = f"--vault-password-file={tmp_path}/password"
    argv = [BIN / "ansible-vault", "encrypt", vault, tmp_path / "vaulted"]
    subprocess.run(argv, env=ansible_env(), stdin=subprocess.DEVNULL, capture_output=True, check=True)

    def call(name):
        options = {"host": MANAGED._asdict(), "key_file": name}
        return {"hpcops.cluster._munge_key": options, "register": name, "ignore_errors": name == "empty"}

    outcome = {"assert": {"that": ["not vaulted.changed", "other.changed", "'has 0 bytes' in empty.msg"]}}
    tasks = [call("vaulted"), call("other"), call("empty"), outcome]
    environment = {"PYTHONPATH": str(tmp_path)}
    playbook = [{"hosts": "all", "gather_facts": False, "environment": environment, "tasks": tasks}]
    (tmp_path / "key.yml").write_text(yaml.safe_dump(playbook))
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": local}})
    output = play(tmp_path / "key.yml", inventory, vault, "--check", "--diff", "-vvvv").output
    assert "DEPRECATION" not in output
    assert base64.b64encode(KEY[:60]).decode() not in output
    assert "abcdefghijklmnopqrstuvwxyz" not in output
