"""Selects each host's Slurm packages from those that its package manager offers."""

from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.host.observed import Controller, Offer
from ...module_utils._slurm.settings import Release, parse_release
from .._findings import by_finding
from .hosts import GROUPS, Hosts
from .releases import NEWEST, OLDEST, mismatch


class PackageSelection(NamedTuple):
    release: Release | None  # the release that the files are written for
    packages: dict[str, list[str]]  # Slurm's packages, by inventory name
    problems: list[str]
    notes: list[str]
    oldest: Release | None  # the oldest release on any host; it must understand every setting


class _Host(NamedTuple):
    name: str  # in the inventory
    groups: list[str]
    installed: Release | None
    offers: list[Offer]


def choose(hosts: Hosts, controller: Controller, requested: Release | None) -> PackageSelection:
    """`requested` is slurm_version. Every other host follows the primary's release."""
    primary = hosts.groups["slurm_controller"][0]
    surveyed = sorted(_surveyed(hosts), key=lambda host: host.name != primary)
    release, vendor = _release(controller.release), controller.vendor
    packages, problems, notes = {}, [], []
    for host in surveyed:
        try:
            offers = _recent_offers(host)
            if not offers:
                continue
            if host.name == primary and not release:
                offer = _for_new_controller(offers, surveyed[1:], requested)
                release, vendor = _release(offer.release), offer.vendor
            else:
                offer = _matching_offer(host, offers, release, vendor)
        except RefusedError as error:
            problems.append((host.name, [str(error)]))
            continue
        packages[host.name] = offer.packages
        notes.append((host.name, _notes(offer, release, requested if host.name == primary else None)))
    newest = max(filter(None, [release or requested, *(host.installed for host in surveyed)]), default=NEWEST)
    warnings = []
    if newest > NEWEST:
        warnings.append(f"Slurm {newest} is newer than {NEWEST}, the latest that hpcops.cluster knows. Continuing.")
    notes += [
        (host.name, [_mismatch_note(host.installed, release)])
        for host in surveyed
        if _releases_differ(host.installed, release)
    ]
    planned = release or requested
    oldest = planned and min([planned, *filter(None, (host.installed for host in surveyed))])
    return PackageSelection(planned, packages, by_finding(problems), warnings + by_finding(notes), oldest)


def _releases_differ(own: Release | None, controller: Release | None) -> bool:
    return bool(own and controller and own != controller)


def _mismatch_note(own: Release | None, controller: Release | None) -> str:
    return f"it has Slurm {own}, and the controller has {controller}. upgrade.yml brings all hosts to one release."


def _surveyed(hosts: Hosts) -> list[_Host]:
    members = {group: set(hosts.groups.get(group, ())) for group in GROUPS}
    return [
        _Host(
            name,
            [group for group in GROUPS if name in members[group]],
            _release(host.installation.release),
            host.installation.offers,
        )
        for name, host in hosts.by_name.items()
        if host.installation
    ]


def _recent_offers(host: _Host) -> list[Offer]:
    if host.installed and host.installed < OLDEST:
        raise RefusedError(
            f"it has Slurm {host.installed}, and hpcops.cluster needs {OLDEST} or later. Upgrade Slurm first, "
            "following SchedMD's guide. Or, if the host is not in use, remove Slurm and set slurm_repository to a "
            "later release."
        )
    recent = [offer for offer in host.offers if (_release(offer.release) or OLDEST) >= OLDEST]
    if host.offers and not recent:
        raise RefusedError(
            f"it would get Slurm {host.offers[0].release}, and hpcops.cluster needs {OLDEST} or later. Build SchedMD's "
            "packages and name their repository in slurm_repository; or install a later Slurm yourself."
        )
    return recent


def _for_new_controller(offers: Sequence[Offer], others: Sequence[_Host], requested: Release | None) -> Offer:
    """A newly installed controller must work with the hosts that have Slurm. It takes their release if possible."""
    peers = [(host, host.installed) for host in others if host.installed and host.installed >= OLDEST]

    def conflicts(offer: Offer) -> list[str]:
        release = _release(offer.release)
        reasons = ((host, own, release and mismatch(host.groups, own, release)) for host, own in peers)
        return [f"{host.name} has {own}, and {reason}" for host, own, reason in reasons if reason]

    in_use = {str(release) for _, release in peers}
    best = min(
        offers, key=lambda offer: (bool(conflicts(offer)), offer.release != str(requested), offer.release not in in_use)
    )
    if conflicts(best):
        raise RefusedError(
            f"it would get Slurm {best.release}, but {conflicts(best)[0]}. "
            "Name a repository that has that release in slurm_repository."
        )
    return best


def _matching_offer(host: _Host, offers: Sequence[Offer], release: Release | None, vendor: str) -> Offer:
    """A host that already has some Slurm packages is offered only packages that match them."""
    same_vendor = [offer for offer in offers if host.installed or not vendor or offer.vendor in ("", vendor)]
    if not same_vendor:
        raise RefusedError(
            f"apt offers only {offers[0].vendor}'s packages of Slurm, and the controller's are {vendor}'s. "
            "Name a repository that has the controller's packages in slurm_repository."
        )

    def conflict(offer: Offer) -> str | None:
        return mismatch(host.groups, parse_release(offer.release), release) if offer.release and release else None

    best = min(same_vendor, key=lambda offer: (bool(conflict(offer)), offer.release != str(release)))
    if conflict(best):
        raise RefusedError(
            f"it would get Slurm {best.release}, the controller's is {release}, and {conflict(best)}. "
            f"Name a repository that has {release} in slurm_repository."
        )
    return best


def _notes(offer: Offer, release: Release | None, requested: Release | None) -> list[str]:
    if not offer.release:
        return [f"the release of {', '.join(offer.packages)} is not known before installing, so it is not checked."]
    if release and offer.release != str(release):
        return [f"it gets Slurm {offer.release}, and the files are written for the controller's {release}."]
    if requested and requested != release:
        return [
            f"slurm_version is {requested}, but it gets Slurm {release}, and the files are written for that release."
        ]
    return []


def _release(text: str) -> Release | None:
    return parse_release(text) if text else None
