import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.removed import removed_settings
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release


@pytest.mark.parametrize("value", ["select/cons_res", "SELECT/CONS_RES", "cons_res"])
def test_cons_res_is_named_from_the_release_that_dropped_it(value):
    assert removed_settings({"selecttype": value}, Release(23, 2)) == []
    [removed] = removed_settings({"SELECTTYPE": value}, Release(23, 11))
    assert removed.message == (
        "Slurm 23.11 no longer has SelectType=select/cons_res, and does not start with it. Use select/cons_tres."
    )


def test_item_is_found_in_a_list_and_not_inside_another_word():
    assert removed_settings({"TaskPlugin": "task/cray_aries,task/cgroup"}, Release(24, 5))[0].fatal
    assert removed_settings({"TaskPluginParam": "NoSched,Scheduler"}, Release(24, 5)) == []


def test_fatal_settings_come_first():
    found = removed_settings({"AccountingStorageUser": "slurm", "FastSchedule": "2"}, Release(26, 5))
    assert [(removed.key, removed.fatal) for removed in found] == [
        ("FastSchedule", True),
        ("AccountingStorageUser", False),
    ]
