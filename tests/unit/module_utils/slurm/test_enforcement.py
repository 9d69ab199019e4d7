"""Which values of AccountingStorageEnforce require a user to have an account."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.enforcement import requires_associations


@pytest.mark.parametrize("value", ["1", "2", "ALL", "associations", "limits", "qos", "nosteps,Safe", "wckeys"])
def test_value_that_requires_associations(value):
    assert requires_associations(value)


@pytest.mark.parametrize("value", [None, "", "0", "none", "nojobs,nosteps"])
def test_value_that_does_not(value):
    assert not requires_associations(value)
