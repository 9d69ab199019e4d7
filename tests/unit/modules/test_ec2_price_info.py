import json

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._aws.prices import fetch_prices
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError
from tests.support.paths import public_sample
from tests.support.price_list import AWS_ENV, PARTITIONS, price_list, row
from tests.support.run import run_module

M5 = row("m5.xlarge", "0.1920000000", 4)


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in AWS_ENV.items():
        monkeypatch.setenv(name, value)


def look_up(server, name="m5.xlarge", region="eu-west-1"):
    return fetch_prices([name], region, server.url, 60)[name].as_dict()


@pytest.mark.parametrize(("filtering", "pages"), [(True, 1), (False, 8)])
def test_one_of_fifteen_real_offers_counts(filtering, pages):
    capture = json.loads(public_sample("aws/get_products_m4_xlarge_eu_west_1.json").read_text())
    with price_list([json.loads(item) for item in capture["PriceList"]], filtering=filtering) as server:
        assert look_up(server, "m4.xlarge") == {"hourly": "0.222", "currency": "USD", "vcpus": 4}
        assert len(server.requests) == pages


def test_real_capacity_block_row_does_not_count():
    offers = json.loads(public_sample("aws/offer_excerpt_p4d_us_east_1.json").read_text())
    rows = [
        {"product": p, "terms": {"OnDemand": offers["terms"]["OnDemand"][sku]}} for sku, p in offers["products"].items()
    ]
    with price_list(rows[::-1], filtering=False) as server:
        assert look_up(server, "p4d.24xlarge", "us-east-1") == {"hourly": "32.7726", "currency": "USD", "vcpus": 96}


def test_module_finds_the_price_behind_other_offers_and_a_throttle():
    others = [
        row("m5.xlarge", "0.672", 4, preInstalledSw="SQL Std"),
        row("m5.xlarge", "0.204", 4, tenancy="Host"),
        row("m5.xlarge", "0.3", 4, marketoption="CapacityBlock"),
        row("m5.xlarge", "0.19", 4, capacitystatus="UnusedCapacityReservation"),
        row("m5.xlarge", "0.23", 4, region="eu-central-1"),
        {**M5, "terms": {"Reserved": row("m5.xlarge", "0.12", 4)["terms"]["OnDemand"]}},
    ]
    rows = [*others, M5, row("u-6tb1.metal", "100.000", 448)]
    with price_list(rows, ["ThrottlingException"], filtering=False) as server:
        options = {"instance_types": ["m5.xlarge", "u-6tb1.metal"], "region": "eu-west-1", "endpoint_url": server.url}
        result = run_module("ec2_price_info", check_mode=True, **options)
    assert result["prices"] == {
        "m5.xlarge": {"hourly": "0.192", "currency": "USD", "vcpus": 4},
        "u-6tb1.metal": {"hourly": "100", "currency": "USD", "vcpus": 448},
    }
    assert len(server.requests) == 1 + 4 + 4


def test_china_has_its_own_service_and_currency():
    with price_list([row("m5.xlarge", "1.356", 4, "cn-north-1", "CNY")]) as server:
        assert look_up(server, region="cn-north-1")["currency"] == "CNY"
        assert "/cn-northwest-1/pricing/" in server.requests[0]["signed"]


@pytest.mark.parametrize(
    "partition",
    [partition for partition in PARTITIONS if "api.pricing" in partition["services"]],
    ids=lambda partition: partition["partition"],
)
def test_each_partition_that_botocore_gives_a_price_list_is_asked_with_its_own_credentials(partition):
    for region in {min(partition["regions"]), max(partition["regions"])}:
        with price_list([row("m5.xlarge", "0.5", 4, region)], account_in=region) as server:
            assert look_up(server, region=region)["hourly"] == "0.5"


def test_a_region_newer_than_botocore_has_its_price():
    with price_list([M5, row("m5.xlarge", "0.5", 4, "xx-north-9")], account_in="eu-west-1") as server:
        assert look_up(server, region="xx-north-9")["hourly"] == "0.5"


def test_govcloud_is_priced_with_a_standard_account_and_says_so_to_its_own():
    # AWS's Karpenter makes its table of GovCloud prices the same way: hack/code/prices_gen asks us-east-1.
    rows = [M5, row("m5.xlarge", "0.242", 4, "us-gov-west-1")]
    with price_list(rows, account_in="eu-west-1") as server:
        assert look_up(server, region="us-gov-west-1")["hourly"] == "0.242"
    advice = "GovCloud has no Price List.*a standard AWS account.*slurm_budget_prices"
    with price_list(rows, account_in="us-gov-west-1") as server, pytest.raises(ClusterError, match=advice):
        look_up(server, region="us-gov-west-1")


@pytest.mark.parametrize(
    ("rows", "errors", "message"),
    [
        ([M5], ["AccessDeniedException"], "AccessDeniedException.*needs pricing:GetProducts"),
        ([M5], ["UnrecognizedClientException"], "same AWS partition as eu-west-1, or give the prices yourself"),
        ([], [], "m5.xlarge in eu-west-1 has no on-demand Linux offer"),
        ([row("m5.xlarge", "0.0000000000", 4)], [], "no on-demand hourly price above 0"),
        ([M5, row("m5.xlarge", "0.2", 4)], [], "several on-demand Linux prices: 0.192 USD, 0.2 USD"),
        ([row("m5.xlarge", "soon", 4)], [], "cannot be read"),
    ],
)
def test_anything_but_one_price_is_an_error(rows, errors, message):
    with price_list(rows, errors) as server, pytest.raises(ClusterError, match=message):
        look_up(server)


def test_a_place_name_is_not_sent_as_a_region():
    with price_list([M5]) as server, pytest.raises(ClusterError, match="is not a valid region"):
        look_up(server, region="EU (Ireland)")
    assert not server.requests
