import json
from decimal import Decimal
from fractions import Fraction

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._aws import fleet
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.paths import public_sample

PRICES = {"c5n.4xlarge": "0.864", "r5.4xlarge": "1.008", "r5n.4xlarge": "1.192", "c5n.18xlarge": "3.888"}
SMALL = {"q": {"r": {"CapacityType": "spot", "MaxPrice": 0.2, "Instances": [{"InstanceType": "c5.large"}]}}}


def prices_of(resources, given, **cpus):
    partitions = {each.queue: {} for each in resources}
    for each in resources:
        partitions[each.queue][f"{each.queue}-dy-{each.name}-1"] = cpus.get(each.name, 16)
    return fleet.cpu_prices(resources, fleet.parse_prices(given, resources)[0], partitions)


def test_every_queue_of_the_generators_output_is_charged_at_its_highest_price():
    resources = fleet.read_fleet(public_sample("aws/fleet_config_generator_output.json"))
    assert fleet.unpriced_types(resources, {}) == sorted(PRICES)
    given = {**PRICES, "capacity-block-mixed/single-res": 1}
    prices, warnings = prices_of(resources, given)
    assert prices == {
        "ondemand-mixed": Fraction("1.192") / 16,
        "multiple-subnets": Fraction("1.008") / 16,
        "spot-mixed": Fraction("3.888") / 16,
        "capacity-block-mixed": Fraction("1.008") / 16,
    }
    assert sum("priced as on-demand" in warning for warning in warnings) == 4
    mixed = 'Partition "ondemand-mixed" mixes prices. All of its nodes are charged as the most expensive, r5n.4xlarge'
    assert mixed in str(warnings)


@pytest.mark.parametrize(
    ("given", "hourly"), [({"c5.large": 0.1}, "0.1"), ({"c5.large": 0.3}, "0.2"), ({"q/r": 0.5}, "0.5")]
)
def test_spot_costs_on_demand_up_to_its_cap_unless_it_has_a_price(given, hourly):
    resources = fleet.parse_fleet(json.dumps(SMALL).encode(), "f")
    assert prices_of(resources, given, r=3)[0] == {"q": Fraction(hourly) / 3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_on_windows_reads_the_same(encoding):
    data = json.dumps(SMALL, indent=1).replace("\n", "\r\n").encode(encoding)
    assert fleet.parse_fleet(data, "f") == [fleet.ComputeResource("q", "r", "spot", ["c5.large"], Decimal("0.2"))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Region: eu-west-1", "is not JSON"),
        ("[]", "at its top level"),
        ("{}", "no compute resources"),
        ('{"q": {"r": {"Instances": []}}}', "at q/r"),
    ],
)
def test_file_that_is_not_a_fleet_config_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        fleet.parse_fleet(text.encode(), "f")


def test_fleet_of_another_cluster_or_a_mistyped_resource_is_refused():
    resources = fleet.parse_fleet(json.dumps(SMALL).encode(), "f")
    with pytest.raises(InputError, match="None of Slurm's nodes"):
        fleet.cpu_prices(resources, {}, {"q": {"c01": 8}})
    with pytest.raises(InputError, match="q/s, which is not in the fleet"):
        fleet.parse_prices({"q/s": 1}, resources)
