"""The table of removed settings, against what the real daemons do with each."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.removed import RULES, removed_settings
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release
from tests.cluster.harness.daemons import SlurmCluster

CGROUP_KEYS = ("TaskAffinity", "Cgroup", "Kmem")
# A value that the releases which have the key accept.
VALUES = {
    "ConstrainKmemSpace": "no",
    "CgroupAutomount": "no",
    "CoreSpecPlugin": "core_spec/none",
    "ExtSensorsType": "ext_sensors/none",
    "LaunchType": "launch/slurm",
    "PowerPlugin": "power/none",
    "SlurmctldPlugstack": '""',
}
# These fail also where they have not been removed: Debian does not build them, they need hardware, or they came later.
# Debian 12's slurmctld cannot load the plugin that takes rsmi's place.
UNBUILT = ("cray", "other_cons", "cncu", "knl", "hypercube", "3d_torus", "FrontendName", "RootOwned", "rsmi")
SETTINGS = sorted({(key, item or VALUES.get(key, "1")) for keys, item, *_ in RULES for key in keys.split()})
# Succeeds if the daemon prints its first argument before it ends.
PROBE = """
exec 3< <(exec "${@:2}" 2>&1); daemon=$!
grep -q "$1" <&3; status=$?
kill -KILL $daemon; wait $daemon; exit $status
"""


@pytest.fixture(scope="module")
def slurm(release):
    with SlurmCluster(release) as sandbox:
        sandbox.configure(accounting=False)
        sandbox.start(nodes=[]).stop_daemon("slurmctld")
        yield sandbox


def starts(slurm, daemon, ready):
    return slurm.attempt("bash", "-c", PROBE, "probe", ready, *daemon).returncode == 0


def daemons_start(slurm, key, value):
    in_cgroup_conf = any(part in key for part in CGROUP_KEYS)
    # Slurm reads CryptoType only where there is no CredType.
    slurm.configure({"CredType": None, **({} if in_cgroup_conf else {key: value})}, accounting=False)
    if in_cgroup_conf:
        with (slurm.etc / "cgroup.conf").open("a") as file:
            file.write(f"{key}={value}\n")
    slurm.run("sh", "-c", "rm -rf /var/lib/slurm/slurmctld/* /run/slurm*.pid")
    return starts(slurm, ["slurmctld", "-D"], "Running as primary controller") and starts(
        slurm, ["slurmd", "-D", "-N", "c01"], "slurmd started on"
    )


def test_daemons_refuse_exactly_the_settings_called_fatal(slurm):
    said, seen = {}, {}
    for key, value in SETTINGS:
        fatal = any(removed.fatal for removed in removed_settings({key: value}, parse_release(slurm.release)))
        if fatal or not any(word in key + value for word in UNBUILT):
            said[key, value], seen[key, value] = fatal, not daemons_start(slurm, key, value)
    assert said == seen
    assert set(seen.values()) == {True, False}
