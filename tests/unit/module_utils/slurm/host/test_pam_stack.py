"""The jumps are those of pam.conf(5): `success=N` skips the next N lines of the same type."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.pam_stack import (
    has_sites_own,
    restricted,
    unrestricted,
    users_in,
)

DEBIAN = (
    "@include common-auth\naccount required pam_nologin.so\n@include common-session\nsession required pam_limits.so"
)
EL = "#%PAM-1.0\naccount include password-auth\nsession    include  password-auth\n"
OTHERS = {
    "common-auth": "auth required pam_unix.so\n",
    "common-session": "# Sessions\nsession [default=1] pam_permit.so\nsession optional\tpam_systemd.so\n",
    "password-auth": "account sufficient pam_unix.so\n-session optional pam_systemd.so\nsession required pam_unix.so\n",
}


def with_ours(stack, users=("ann", "%domain admins")):
    return restricted(stack, users, "deploy", "pam_slurm_adopt.so", OTHERS.get)


def rules(stack):
    return [line for line in stack.splitlines() if not line.startswith("#")]


def test_each_exception_skips_the_rest_and_all_come_before_the_sites_lines():
    assert rules(with_ours(EL)) == [
        "account [success=4 default=ignore] pam_succeed_if.so quiet uid eq 0",
        "account [success=3 default=ignore] pam_succeed_if.so quiet user = deploy",
        "account [success=2 default=ignore] pam_succeed_if.so quiet user = ann",
        "account [success=1 default=ignore] pam_succeed_if.so quiet user ingroup [domain admins]",
        "account required pam_slurm_adopt.so",
        "account include password-auth",
        "session optional pam_permit.so",
        "session required pam_unix.so",
    ]
    assert with_ours(EL).startswith("#%PAM-1.0\n")


def test_pam_systemd_is_replaced_by_a_placeholder_line():
    assert rules(with_ours(DEBIAN))[5:] == [
        "@include common-auth",
        "account required pam_nologin.so",
        "session [default=1] pam_permit.so",
        "session optional pam_permit.so",
        "session required pam_limits.so",
    ]


@pytest.mark.parametrize("stack", [DEBIAN, EL, "session optional pam_systemd.so\n", ""])
def test_removing_the_restriction_restores_every_byte_and_keeps_later_edits(stack):
    assert with_ours(with_ours(stack, ["bob"])) == with_ours(stack)
    assert unrestricted(with_ours(stack) + "\n# mine") == stack + "\n# mine"
    assert (users_in(stack), users_in(with_ours(stack, []))) == (None, [])
    assert users_in(with_ours(stack)) == ["ann", "%domain admins"]


def test_only_a_line_of_the_site_counts_as_its_own():
    assert not has_sites_own(with_ours(EL) + "#account required pam_slurm_adopt.so\n")
    assert has_sites_own(EL + "-account required /opt/lib/pam_slurm_adopt.so\n")
