from decimal import Decimal

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._rates import parse_rates


def test_partition_inherits_what_it_does_not_set():
    rates = parse_rates(
        {"cpu_hour": 0.1, "gpu_types": {"A100": "2"}, "partitions": {"big": {"cpu_hour": 1}, "free": {"gpu_hour": 0}}}
    )
    assert rates.prices("other").cpu_hour == Decimal("0.1")
    assert (rates.prices("big").cpu_hour, rates.prices("big").gpu("a100")) == (1, 2)
    assert rates.prices("free").gpu("a100") == 0
    assert rates.prices("big").gpu("h100") is None


@pytest.mark.parametrize("price", [-1, "1,50", "$2", "nan", "inf", True, ""])
def test_price_that_is_no_plain_number_is_refused(price):
    with pytest.raises(InputError, match=r"rates\.cpu_hour"):
        parse_rates({"cpu_hour": price})


def test_misspelt_key_is_refused():
    with pytest.raises(InputError, match="unknown key gpu_hours"):
        parse_rates({"gpu_hours": 1})
