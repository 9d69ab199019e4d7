import pytest

from tests.support.planning import declared, lines, planned


def swap_lines(**variables):
    return lines(planned({"c1": declared()}, **variables), "ConstrainSwapSpace", "cgroup.conf")


def test_swap_is_constrained_unless_the_site_says_otherwise():
    assert swap_lines() == ["ConstrainSwapSpace=YES"]
    assert swap_lines(slurm_cgroup_config={"constrainswapspace": False}) == ["ConstrainSwapSpace=NO"]
    assert swap_lines(slurm_cgroup_config={"ConstrainSwapSpace": None}) == []


def test_adopted_cluster_gets_no_swap_limit():
    assert swap_lines(slurm_use_defaults=False, slurm_cgroup_config={"ConstrainRAMSpace": "yes"}) == []


@pytest.mark.parametrize(("value", "limited"), [(False, False), ("no", False), (None, False), ("Yes", True), (1, True)])
def test_swap_limit_follows_the_ram_limit(value, limited):
    """By cgroup.conf(5), ConstrainSwapSpace alone also limits RAM."""
    assert bool(swap_lines(slurm_cgroup_config={"ConstrainRAMSpace": value})) == limited
