import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.cray_xc import CrayXC
from ansible_collections.hpcops.cluster.plugins.plugin_utils._planning.profile import NodeMemory


def test_default_memory_fits_the_smallest_node_and_the_maximum_fits_the_largest():
    nodes = [NodeMemory(32768, 32112, 16), NodeMemory(65536, 64225, 72), NodeMemory(131072, 128450, 72)]
    assert CrayXC().memory_settings(nodes) == {"DefMemPerCPU": 891, "MaxMemPerCPU": 128450}


def test_default_jobs_still_fill_a_node_with_a_larger_reserve():
    assert CrayXC().memory_settings([NodeMemory(65536, 57600, 72)])["DefMemPerCPU"] == 800


def test_releases_from_24_05_are_refused():
    CrayXC().check_release(Release(23, 11))
    for release in (Release(24, 5), Release(26, 5)):
        with pytest.raises(RefusedError, match=r"24\.05 dropped it"):
            CrayXC().check_release(release)


@pytest.mark.parametrize(
    ("release", "word"), [(Release(23, 2), "other_cons_res"), (Release(23, 11), "other_cons_tres")]
)
def test_select_parameter_is_one_that_the_releases_parser_takes(release, word):
    assert CrayXC(release).settings()["SelectTypeParameters"] == f"CR_CORE_Memory,{word}"
