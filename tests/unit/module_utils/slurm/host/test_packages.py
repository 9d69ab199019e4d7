import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.apt import Apt
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.dnf import Dnf
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.package_manager import Repository
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.packages import (
    Offer,
    family,
    other_packages,
    slurm_offers,
)

EPEL = Repository("epel", "", "", True, "", [])
NODE = ["scontrol", "slurmd"]
# The names are those of debian/control in Slurm 26.05, and of Debian 12's slurm-wlm.
SCHEDMDS = {
    name: ["26.05.3-1", "26.05.1-1", "25.11.7-1"] for name in ("slurm-smd", "slurm-smd-client", "slurm-smd-slurmd")
}
DEBIANS = {name: ["22.05.8-4"] for name in ("slurm-wlm-basic-plugins", "slurm-client", "slurmd")}


def manager(kind, offered, here=None, owner=None, repository=EPEL):
    """`owner` is the package that owns every file."""

    class Answering(kind):
        def installed(self):
            return here or {}

        def owner(self, path):
            return owner

        def available(self, names):
            return {name: offered[name] for name in names if name in offered}

    return Answering(Runner(), repository)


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
    with pytest.raises(InputError, match="Name a repository in slurm_repository"):
        slurm_offers(manager(Dnf, {}, repository=None), NODE, None, {})


def test_each_release_is_offered_once_and_schedmds_come_first():
    assert slurm_offers(manager(Apt, SCHEDMDS | DEBIANS), NODE, None, {}) == [
        Offer("SchedMD", "26.05", ["slurm-smd-client=26.05.3-1", "slurm-smd-slurmd=26.05.3-1", "slurm-smd=26.05.3-1"]),
        Offer("SchedMD", "25.11", ["slurm-smd-client=25.11.7-1", "slurm-smd-slurmd=25.11.7-1", "slurm-smd=25.11.7-1"]),
        Offer("Debian", "22.05", ["slurm-client=22.05.8-4", "slurmd=22.05.8-4", "slurm-wlm-basic-plugins=22.05.8-4"]),
    ]


def test_version_that_lacks_a_package_is_not_offered():
    offers = slurm_offers(manager(Apt, SCHEDMDS | {"slurm-smd-slurmd": ["26.05.1-1"]}), NODE, None, {})
    assert [offer.packages[0] for offer in offers] == ["slurm-smd-client=26.05.1-1"]


def test_any_debian_package_excludes_the_conflicting_schedmd_packages():
    apt = manager(Apt, SCHEDMDS | DEBIANS, {"slurm-wlm-basic-plugins": "22.05.8-4"})
    assert [offer.vendor for offer in slurm_offers(apt, NODE, None, {})] == ["Debian"]


def test_sites_own_names_win():
    names = {"scontrol": "slurm-client", "slurmd": "slurmd"}
    (offer,) = slurm_offers(manager(Apt, SCHEDMDS | DEBIANS), NODE, None, names)
    assert offer == Offer("", "22.05", ["slurm-client=22.05.8-4", "slurmd=22.05.8-4"])
    assert other_packages(["munged", "slurmd", "mysqld_safe"], {"munged": "munge-ohpc"}) == [
        "munge-ohpc",
        "mariadb-server",
    ]


def test_name_that_the_list_lacks_is_left_to_the_package_manager():
    names = {"scontrol": "slurm-23.02.8", "slurmd": "slurm-slurmd-23.02.8"}
    assert slurm_offers(manager(Dnf, {}), NODE, None, names) == [Offer("", "", list(names.values()))]


def test_addition_is_pinned_so_that_it_upgrades_nothing():
    dnf = manager(Dnf, {"slurm-slurmd-ohpc": ["24.11.5-1", "23.11.6-1"]}, {"slurm-ohpc": "23.11.6-1"}, "slurm-ohpc")
    (offer,) = slurm_offers(dnf, ["slurmd"], "/usr/bin/scontrol", {"slurmd": "slurm-slurmd-ohpc"})
    assert offer.packages == ["slurm-slurmd-ohpc-23.11.6-1"]


def test_addition_is_refused_when_the_installed_version_is_no_longer_offered():
    apt = manager(Apt, SCHEDMDS | DEBIANS, {"slurm-smd-client": "25.05.1-1"}, "slurm-smd-client")
    with pytest.raises(
        InputError, match=r"not offer slurm-smd-slurmd, slurm-smd in the installed version, 25\.05\.1-1"
    ):
        slurm_offers(apt, ["slurmd"], "/usr/bin/scontrol", {})


def test_slurm_built_from_source_gets_no_package_beside_it():
    with pytest.raises(InputError, match="is not from a package"):
        slurm_offers(manager(Apt, DEBIANS), ["slurmd"], "/opt/slurm/bin/scontrol", {})
