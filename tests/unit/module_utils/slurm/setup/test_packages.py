import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Result
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.setup.packages import family, missing


class HostWith:
    """A host that has these commands, and on which the package managers know `version` for any file."""

    def __init__(self, *commands, version=None):
        self.commands, self.version = commands, version

    def find(self, command):
        return f"/usr/bin/{command}" if command in self.commands else None

    def attempt(self, argv):
        return Result(
            argv, 0 if self.version else 1, "slurm-client: /usr/bin/x" if "--search" in argv else self.version, ""
        )

    def run(self, argv):
        return self.version


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ID=ubuntu\nID_LIKE=debian", "Debian"),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"', "RedHat"),
        ('ID="sles"', None),
    ],
)
def test_family(text, expected):
    assert family(text) == expected


def test_bare_el_host_needs_a_repository():
    roles = ["primary", "database", "mariadb"]
    assert "slurm_repository" in missing(HostWith(), "RedHat", roles, {}, False).problems[0]
    assert missing(HostWith("logrotate"), "RedHat", roles, {"scontrol": "slurm-ohpc"}, True).packages == [
        *("munge", "slurm-ohpc", "slurm-slurmctld", "slurm-slurmdbd", "mariadb-server")
    ]


@pytest.mark.parametrize(("system", "package"), [("Debian", "slurmd=22.05.8-4"), ("RedHat", "slurm-slurmd-22.05.8-4")])
def test_addition_is_pinned_so_that_it_upgrades_nothing(system, package):
    host = HostWith("munged", "logrotate", "scontrol", version="22.05.8-4")
    assert missing(host, system, ["compute"], {}, True) == ([package], [])


def test_slurm_built_from_source_gets_no_package_beside_it():
    found = missing(HostWith("munged", "logrotate", "scontrol"), "Debian", ["compute"], {}, True)
    assert found.packages == []
    assert "is not from a package" in found.problems[0]
