"""The lines are from the logs of isolated daemons of Slurm 26.05.3, except where a case says otherwise."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.plugins import verdict

RENAMED = """\
debug3: Trying to load plugin /usr/lib/x86_64-linux-gnu/slurm/namespace_tmpfs.so
debug3: plugin_load_from_file->_verify_syms: found Slurm plugin name:namespace tmpfs plugin type:namespace/tmpfs version:0x1a0503
error: namespace/tmpfs: Configuration not read correctly: Does 'job_container.conf' not exist?
error: Couldn't load specified plugin name for namespace/tmpfs: Plugin init() callback failed
error: cannot create namespace context for namespace/tmpfs
"""  # noqa: E501
ABSENT = """\
debug:  Couldn't find the specified plugin name for namespace/nope looking at all files
debug3: plugin_peek->_verify_syms: found Slurm plugin name:namespace linux plugin type:namespace/linux version:0x1a0503
debug:  cannot find namespace plugin for namespace/nope
error: cannot create namespace context for namespace/nope
"""
NO_GPU_LIBRARIES = """\
We were configured to autodetect nvml functionality, but we weren't able to find that lib when Slurm was configured.
error: System GPU detection failed
Configured with rsmi, but rsmi isn't enabled during the build.
Configured with oneAPI, but oneAPI isn't enabled during the build.
error: Couldn't load specified plugin name for mpi/pmix: Plugin init() callback failed
debug2: Error connecting slurm stream socket at 127.0.0.1:6817: Network is unreachable
"""
# Debian 12's slurmctld.
UNLOADABLE = "error: plugin_load_from_file: dlopen(/usr/lib/slurm/acct_gather_energy_gpu.so): undefined symbol: conf\n"


@pytest.mark.parametrize(
    ("log", "plugin", "said"),
    [
        (RENAMED, "job_container/tmpfs", None),
        (ABSENT, "job_container/nope", "cannot find namespace plugin for namespace/nope"),
        ("srun: error: cannot create cli_filter context for cli_filter/nope\n", "nope", "cannot create cli_filter"),
        ("srun: error: Invalid MPI type 'nope', --mpi=list for acceptable types\n", "nope", "Invalid MPI type 'nope'"),
        (NO_GPU_LIBRARIES, "full", None),
        (NO_GPU_LIBRARIES, "nvml", "We were configured to autodetect nvml"),
        (NO_GPU_LIBRARIES, "oneapi", "Configured with oneAPI"),
        (UNLOADABLE, "acct_gather_energy/gpu", "dlopen("),
        (UNLOADABLE, "auth/slurm", None),
    ],
)
def test_only_a_message_that_this_plugin_is_missing_counts(log, plugin, said):
    found = verdict(log.splitlines(keepends=True), plugin)
    assert found.startswith(said) if said else found is None


def test_daemon_that_has_the_plugin_is_not_waited_for():
    lines = iter(RENAMED.splitlines())
    verdict(lines, "namespace/tmpfs")
    assert len(list(lines)) == 3
