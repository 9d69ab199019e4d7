"""Which Slurm each host gets. The rules on mixing releases are those of doc/html/upgrades.shtml in Slurm 26.05."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller, Offer
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.hosts import read_hosts
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.planner import make_plan
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.releases import oldest_peer
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.spec import read_spec
from tests.support.planning import READY, Sources, declared, surveyed

GROUPS = {"head": "slurm_controller", "spare": "slurm_controller", "db": "slurm_database", "n1": "slurm_compute"}
BARE = READY._replace(uid=None, key_digest=None, key_in_use=False, release="")


def offered(*releases, vendor="SchedMD"):
    return BARE._replace(offers=[Offer(vendor, release, [f"slurm={release}"]) for release in releases])


def installed(release):
    return BARE._replace(release=release)


def planned(variables=None, **found):
    groups = {group: [name for name in found if GROUPS[name] == group] for group in GROUPS.values()}
    surveys = {name: surveyed(installation=own) for name, own in found.items()}
    return make_plan(
        read_spec({"slurm_cluster_name": "lab", **(variables or {})}, Sources()),
        read_hosts(dict.fromkeys(found, declared()), {"all": list(found), **groups}, surveys),
        Controller("", found["head"].release, "", False),
        list(found),
        BARE,
    )


@pytest.mark.parametrize(
    ("release", "oldest"),
    # SLURM_MIN_PROTOCOL_VERSION in src/common/slurm_protocol_common.h at each release's tag.
    [
        ("22.05", "20.11"),
        ("23.11", "22.05"),
        ("24.05", "23.02"),
        ("24.11", "23.02"),
        ("25.05", "23.11"),
        ("26.05", "24.11"),
    ],
)
def test_oldest_peer(release, oldest):
    assert str(oldest_peer(parse_release(release))) == oldest


@pytest.mark.parametrize(
    ("surveys", "message"),
    [
        (
            {"head": offered("21.08"), "n1": offered("21.08")},
            r"head,n1: it would get Slurm 21.08.*22.05.*slurm_repository",
        ),
        ({"head": installed("20.11"), "n1": installed("22.05")}, "head: it has Slurm 20.11.*22.05 or later. Upgrade"),
        ({"head": installed("24.11"), "n1": offered("26.05")}, "n1: .*newer than its controller"),
        ({"head": installed("24.11"), "n1": offered("22.05")}, "n1: .*no release older than 23.02"),
        ({"head": installed("24.11"), "n1": offered("24.11"), "db": offered("24.05")}, "db: .*may not be older"),
        ({"head": installed("23.11"), "n1": offered("23.11"), "db": offered("26.05")}, "db: .*older than 24.11"),
        ({"head": installed("24.11"), "n1": offered("24.11"), "spare": offered("24.05")}, "spare: .*backup"),
        ({"head": offered("24.11"), "n1": installed("25.05")}, "head: it would get Slurm 24.11, but n1 has 25.05"),
        ({"head": offered("24.11"), "n1": offered("24.11", vendor="Debian")}, "n1: apt offers only Debian's"),
    ],
)
def test_incompatible_release_is_refused(surveys, message):
    with pytest.raises(RefusedError, match=f"Nothing was changed. {message}"):
        planned(**surveys)


@pytest.mark.parametrize(
    ("surveys", "release", "gets"),
    [
        (
            {"head": offered("21.08", "22.05"), "n1": offered("23.02", "22.05")},
            "22.05",
            {"head": "22.05", "n1": "22.05"},
        ),
        ({"head": offered("26.05", "25.11"), "n1": installed("25.11")}, "25.11", {"head": "25.11"}),
        ({"head": installed("25.05"), "n1": installed("24.11"), "db": offered("25.11")}, "25.05", {"db": "25.11"}),
    ],
)
def test_best_offer_is_chosen(surveys, release, gets):
    result = planned(**surveys)
    assert result.release == release
    assert result.packages == {name: [f"slurm={own}"] for name, own in gets.items()}


@pytest.mark.parametrize(
    ("surveys", "variables", "note"),
    [
        ({"head": installed("26.11"), "n1": installed("26.11")}, {}, "Slurm 26.11 is newer than 26.05"),
        ({"head": installed("24.11"), "n1": offered("24.05")}, {}, "n1: it gets Slurm 24.05"),
        (
            {"head": offered("26.05"), "n1": offered("26.05")},
            {"slurm_version": 24.11},
            "24.11, but it gets Slurm 26.05",
        ),
        ({"head": installed("24.11"), "n1": offered("", vendor="")}, {}, "not known before installing"),
    ],
)
def test_unexpected_release_gets_a_note(surveys, variables, note):
    assert note in " ".join(planned(variables, **surveys).warnings)


def test_known_release_needs_no_note():
    assert planned(head=offered("26.05"), n1=offered("26.05")).warnings == []
