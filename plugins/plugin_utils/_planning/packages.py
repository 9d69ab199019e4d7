"""Which Slurm each host gets, of those that its package manager offers."""

from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.host.observed import Controller, Offer
from ...module_utils._slurm.settings import Release, parse_release
from .findings import by_finding
from .hosts import GROUPS, Hosts
from .releases import NEWEST, OLDEST, mismatch


class Choice(NamedTuple):
    release: Release | None  # the one to write the files for
    packages: dict[str, list[str]]  # Slurm's, by inventory name
    problems: list[str]
    notes: list[str]
    oldest: Release | None  # of that and the hosts' own, all of which must read the settings


class _Host(NamedTuple):
    name: str  # in the inventory
    groups: list[str]
    installed: Release | None
    offers: list[Offer]


def choose(hosts: Hosts, controller: Controller, wished: Release | None) -> Choice:
    """`wished` is slurm_version. Every other host follows the primary."""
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
                offer = _for_new_controller(offers, surveyed[1:], wished)
                release, vendor = _release(offer.release), offer.vendor
            else:
                offer = _following(host, offers, release, vendor)
        except RefusedError as error:
            problems.append((host.name, [str(error)]))
            continue
        packages[host.name] = offer.packages
        notes.append((host.name, _notes(offer, release, wished if host.name == primary else None)))
    newest = max(filter(None, [release or wished, *(host.installed for host in surveyed)]), default=NEWEST)
    newer = [f"Slurm {newest} is newer than {NEWEST}, the last that hpcops.cluster knows. Going on."]
    notes += [(host.name, [_mixed(host.installed, release)]) for host in surveyed if _differ(host.installed, release)]
    planned = release or wished
    oldest = planned and min([planned, *filter(None, (host.installed for host in surveyed))])
    return Choice(planned, packages, by_finding(problems), newer * (newest > NEWEST) + by_finding(notes), oldest)


def _differ(own: Release | None, controllers: Release | None) -> bool:
    return bool(own and controllers and own != controllers)


def _mixed(own: Release | None, controllers: Release | None) -> str:
    return f"it has Slurm {own}, and the controller has {controllers}. upgrade.yml brings them to one release."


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
            f"it has Slurm {host.installed}, and hpcops.cluster needs {OLDEST} or later. Upgrade it by SchedMD's guide "
            "first; or, on a host that is not in use, remove it and name a later one in slurm_repository."
        )
    recent = [offer for offer in host.offers if (_release(offer.release) or OLDEST) >= OLDEST]
    if host.offers and not recent:
        raise RefusedError(
            f"it would get Slurm {host.offers[0].release}, and hpcops.cluster needs {OLDEST} or later. Build SchedMD's "
            "packages and name their repository in slurm_repository; or install a later Slurm yourself."
        )
    return recent


def _for_new_controller(offers: Sequence[Offer], others: Sequence[_Host], wished: Release | None) -> Offer:
    """A controller that is set up anew must serve the hosts that have Slurm, and takes their release if it can."""
    peers = [(host, host.installed) for host in others if host.installed and host.installed >= OLDEST]

    def misfits(offer: Offer) -> list[str]:
        release = _release(offer.release)
        reasons = ((host, own, release and mismatch(host.groups, own, release)) for host, own in peers)
        return [f"{host.name} has {own}, and {reason}" for host, own, reason in reasons if reason]

    in_use = {str(release) for _, release in peers}
    best = min(
        offers, key=lambda offer: (bool(misfits(offer)), offer.release != str(wished), offer.release not in in_use)
    )
    if misfits(best):
        raise RefusedError(
            f"it would get Slurm {best.release}, but {misfits(best)[0]}. "
            "Name a repository that has that release in slurm_repository."
        )
    return best


def _following(host: _Host, offers: Sequence[Offer], release: Release | None, vendor: str) -> Offer:
    """A host that has some of Slurm already is offered only the rest of that."""
    alike = [offer for offer in offers if host.installed or not vendor or offer.vendor in ("", vendor)]
    if not alike:
        raise RefusedError(
            f"apt offers only {offers[0].vendor}'s packages of Slurm, and the controller's are {vendor}'s. "
            "Name a repository that has those in slurm_repository."
        )

    def misfit(offer: Offer) -> str | None:
        return mismatch(host.groups, parse_release(offer.release), release) if offer.release and release else None

    best = min(alike, key=lambda offer: (bool(misfit(offer)), offer.release != str(release)))
    if misfit(best):
        raise RefusedError(
            f"it would get Slurm {best.release}, the controller's is {release}, and {misfit(best)}. "
            f"Name a repository that has {release} in slurm_repository."
        )
    return best


def _notes(offer: Offer, release: Release | None, wished: Release | None) -> list[str]:
    if not offer.release:
        return [f"the release of {', '.join(offer.packages)} is not known before installing, so it is not checked."]
    if release and offer.release != str(release):
        return [f"it gets Slurm {offer.release}, and the files are written for the controller's {release}."]
    if wished and wished != release:
        return [f"slurm_version is {wished}, but it gets Slurm {release}, and the files are written for that."]
    return []


def _release(text: str) -> Release | None:
    return parse_release(text) if text else None
