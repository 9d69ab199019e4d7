import pytest
from ClusterShell.NodeSet import NodeSet
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import expand, fold, natural_key

NAMES = st.builds(
    lambda prefix, number, width, suffix: f"{prefix}{number:0{width}}{suffix}",
    st.sampled_from(["n", "gpu", "r1n", "r2n", "a-"]),
    st.integers(0, 12) | st.integers(97, 102),
    st.integers(1, 3),
    st.sampled_from(["", "", "-ib"]),
)


@given(st.sets(NAMES, max_size=40))
def test_clustershell_reads_our_fold_as_the_same_names(names):
    assert set(NodeSet(fold(names))) == names


@given(st.sets(NAMES, max_size=40))
def test_we_read_clustershells_fold_as_the_same_names(names):
    assert sorted(expand(str(NodeSet.fromlist(names)))) == sorted(names)


@pytest.mark.parametrize(
    ("names", "hostlist"),
    [
        ("gpu008 gpu007", "gpu[007-008]"),
        ("n1 n2 n3 n5 n9 n10", "n[1-3,5,9-10]"),
        ("n1 n02 n3", "n[1,3,02]"),
        ("n08 n9", "n[9,08]"),
        ("n099 n100 n100", "n[099-100]"),
        ("r10n1 r2n1 r2n2 login", "login,r2n[1-2],r10n1"),
        ("", ""),
    ],
)
def test_fold(names, hostlist):
    assert fold(names.split()) == hostlist


def test_expand_keeps_order_and_repeats():
    assert expand("b[2,1] a,b1\nr[1-2]n[08-09]") == ["b2", "b1", "a", "b1", "r1n08", "r1n09", "r2n08", "r2n09"]


@pytest.mark.parametrize(
    ("hostlist", "cause"),
    [
        ("n[1-3", "bracket"),
        ("n[[1]]", "bracket"),
        ("n[3-1]", '"3-1"'),
        ("n[a]", '"a"'),
        ("n[]", '""'),
        ("n[1-999999999]", "limit of 1,000,000"),
        ("a[1-2000]b[1-2000]", "limit of 1,000,000"),
    ],
)
def test_bad_hostlist_names_the_faulty_part(hostlist, cause):
    with pytest.raises(InputError, match=cause):
        expand(hostlist)


def test_natural_order():
    assert sorted(["n10", "n2", "m", "1a"], key=natural_key) == ["1a", "m", "n2", "n10"]
