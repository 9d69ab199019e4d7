"""The supplied key's way from the vault to the module. tests/cluster has munge running on such a key."""

import base64
import subprocess

from tests.support.extending import Copy
from tests.support.run import BIN, LOCAL, ansible_env, play, write_inventory

# Every byte, with line ends and blanks where a reader of text would drop them.
KEY = b"\xef\xbb\xbf \r\n{{ 1 }}" + bytes(range(256)) + b"\n "
# The module gets this as its host's key, and compares the one that it is sent.
STAND_IN = """\
import builtins, os.path
def moved(function):
    return lambda path, *more, **named: function({path!r} if path == "/etc/munge/munge.key" else path, *more, **named)
builtins.open, os.path.exists = moved(open), moved(os.path.exists)
"""
ONLY_THE_KEY = """
from types import SimpleNamespace

from ...module_utils._slurm.host.options import HostOptions
from .._site.participants import Participants
from .._site.preparing import _install_munge_key


def perform(run):
    head = SimpleNamespace(options=HostOptions("head", [], "", None, 60), found=SimpleNamespace(installation=True))
    key_file = run.decide(lambda inventory: inventory.variables()["key_file"])
    plan = SimpleNamespace(key_file=key_file, unprepared=["head"])
    _install_munge_key(Participants(run, plan, head, ["head"], {"head": head}))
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

    copy = Copy(tmp_path / "copy")
    playbook = copy.add_operation("key", ONLY_THE_KEY)
    environment = {**copy.env, "PYTHONPATH": str(tmp_path)}
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": LOCAL}})

    def run(name, succeeds=True):
        options = (vault, "--check", "--diff", "-vvvv", "-e", f"key_file={tmp_path / name}")
        return play(playbook, inventory, *options, succeeds=succeeds, env=environment).output

    output = run("vaulted")
    assert "Would change: nothing" in output
    assert "Would change: head: install the munge key" in run("other")
    assert "has 0 bytes" in run("empty", succeeds=False)
    assert "DEPRECATION" not in output
    assert base64.b64encode(KEY[:60]).decode() not in output
    assert "abcdefghijklmnopqrstuvwxyz" not in output
