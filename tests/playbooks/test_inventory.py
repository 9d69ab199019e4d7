"""The inventory plugin's options, on stand-in commands. tests/cluster/test_slurm_node.py compares it with sinfo."""

import json
import subprocess

import pytest
import yaml

from tests.support.captures import node_line, stand_in_slurm
from tests.support.pythons import CORES, ansible_core
from tests.support.run import BIN, ansible_env

TRAP = "{{ 6 * 7 }}"
NODES = [
    node_line("g1", "MIXED", gres="gpu:a100_2g.20gb:3", partitions="all,gpu").replace(
        "NodeAddr=g1", "NodeAddr=127.0.0.9"
    ),
    node_line("c1", "DOWN+DRAIN+NOT_RESPONDING", tail=f" Reason={TRAP} [root@1798000000]"),
    node_line("c2", "IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING"),
]


@pytest.fixture
def slurm(tmp_path):
    return stand_in_slurm(tmp_path / "slurm bin", NODES, [])


def run(slurm, command, *words, core=BIN, **options):
    source = slurm.parent / "lab.slurm.yml"
    source.write_text(yaml.safe_dump({"plugin": "hpcops.cluster.slurm", "bin_dir": str(slurm), **options}))
    env = ansible_env(ANSIBLE_INVENTORY_UNPARSED_FAILED="1")
    return subprocess.run([core / command, "-i", source, *words], env=env, input="", capture_output=True, text=True)


def groups(slurm, **options):
    done = run(slurm, "ansible-inventory", "--list", **options)
    assert done.returncode == 0, done.stderr
    return {group: body["hosts"] for group, body in json.loads(done.stdout).items() if "hosts" in body}


def test_groups_from_slurm_and_from_expressions(slurm):
    keyed = [{"key": "slurm_node.gpus.values() | sum | string", "prefix": "gpus"}]
    own = {"addressed": "ansible_host | default('') == '127.0.0.9'"}
    assert groups(slurm, strict=True, groups=own, keyed_groups=keyed) == {
        "partition_all": ["g1", "c1", "c2"],
        "partition_gpu": ["g1"],
        "gpu_a100_2g_20gb": ["g1"],
        "state_mixed": ["g1"],
        "state_drained": ["c1"],
        "state_down": ["c1"],
        "state_not_responding": ["c1"],
        "state_powered_down": ["c2"],
        "addressed": ["g1"],
        "gpus_3": ["g1"],
        "gpus_0": ["c1", "c2"],
    }


@pytest.mark.suite("test-ci")
@pytest.mark.parametrize("which", CORES)
def test_text_is_no_template_when_fresh_composed_or_cached(slurm, which):
    cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(slurm.parent / "cache")}
    options = {"core": ansible_core(which), "compose": {"note": "'why: ' ~ slurm_node.reason"}, "strict": True, **cache}
    words = ("c1", "-m", "debug", "-a", "msg='{{ slurm_node.reason }}/{{ note }}'")
    assert f"{TRAP}/why: {TRAP}" in run(slurm, "ansible", *words, **options).stdout
    (slurm / "nodes").write_text(node_line("c1", "IDLE+DRAIN", tail=" Reason=new [root@1798000000]"))
    assert f"{TRAP}/why: {TRAP}" in run(slurm, "ansible", *words, **options).stdout
    assert "new/why: new" in run(slurm, "ansible", *words, **{**options, "cache": False}).stdout


def test_over_ssh(slurm):
    ssh = slurm / "ssh"
    ssh.write_text('#!/bin/sh\n[ "$4" = admin@login1 ] || exit 255\necho Welcome\nexec sh -c "$5"\n')
    ssh.chmod(0o755)
    assert groups(slurm, host="admin@login1", ssh_command=[str(ssh)])["partition_gpu"] == ["g1"]


def test_failing_command_is_an_error_and_never_an_empty_cluster(slurm):
    (slurm / "scontrol").write_text("#!/bin/sh\necho 'Unable to contact slurm controller' >&2; exit 1\n")
    done = run(slurm, "ansible-inventory", "--list")
    assert done.returncode != 0
    assert "Unable to contact slurm controller" in " ".join(done.stderr.split())
