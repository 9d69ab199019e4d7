import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.removed import removed_settings
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release, parse_release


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


# From the parser's tables in read_config.c and cgroup.c, and the folders of src/plugins, of each release.
@pytest.mark.parametrize(
    ("key", "value", "last_with", "first_without", "fatal"),
    [
        ("ChosLoc", "/x", "20.02", "20.11", True),
        ("Layouts", "power", "20.02", "20.11", True),
        ("MsgAggregationParams", "WindowMsgs=2", "20.02", "20.11", True),
        ("TaskPluginParam", "Cpusets", "20.02", "20.11", True),
        ("TaskPluginParam", "Sched", "20.11", "21.08", True),
        ("AcctGatherEnergyType", "acct_gather_energy/rsmi", "21.08", "22.05", False),
        ("SlurmctldPlugstack", "nonstop", "22.05", "23.02", True),
        ("RootOwnedCgroups", "yes", "23.02", "23.11", True),
        ("SelectTypeParameters", "CR_Core,other_cons_res", "23.02", "23.11", True),
        ("SelectTypeParameters", "CR_Core,other_cons_tres", "23.11", "24.05", True),
        ("CoreSpecPlugin", "core_spec/none", "23.11", "24.05", False),
        ("PowerPlugin", "power/none", "23.11", "24.05", False),
        ("PowerParameters", "cap_watts=1", "23.11", "24.05", False),
        ("TopologyPlugin", "topology/3d_torus", "24.11", "25.05", True),
        ("NodeFeaturesPlugins", "node_features/knl_generic", "25.05", "25.11", True),
    ],
)
def test_setting_is_named_from_the_very_release_that_removed_it(key, value, last_with, first_without, fatal):
    assert removed_settings({key: value}, parse_release(last_with)) == []
    assert [removed.fatal for removed in removed_settings({key: value}, parse_release(first_without))] == [fatal]


def test_scheduler_auth_is_ignored_until_its_key_goes_in_24_05():
    releases = (Release(23, 11), Release(24, 5))
    assert [removed_settings({"SchedulerAuth": "x"}, release)[0].fatal for release in releases] == [False, True]
