"""On-demand Linux prices from the AWS Price List service."""

import json
import re
from decimal import Decimal
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Set

from ansible.module_utils.basic import missing_required_lib

from .._errors import CommandError, InputError, ParseError

# These attributes exclude the rows for other software, other tenancies, capacity blocks and unused reservations.
_ON_DEMAND_LINUX = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
    "licenseModel": "No License required",
    "operation": "RunInstances",
}
_ATTEMPTS = 8
# Each AWS partition has its own credentials and one Price List service for all its regions, found here by region
# prefix. GovCloud has no service. It is billed through a standard account, so the standard service has its prices.
_STANDARD_SERVICE = "us-east-1"
_OTHER_SERVICES = {
    "cn-": "cn-northwest-1",
    "eusc-": "eusc-de-east-1",
    "eu-isoe-": "eu-isoe-west-1",
    "us-iso-": "us-iso-east-1",
    "us-isob-": "us-isob-east-1",
    "us-isof-": "us-isof-south-1",
}
_MANUAL_PRICES = "give the prices yourself, in prices (slurm_budget_prices)"


class Price(NamedTuple):
    hourly: Decimal
    currency: str
    vcpus: int

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "hourly": f"{self.hourly.normalize():f}"}


def fetch_prices(
    instance_types: Sequence[str], region: str, endpoint_url: Optional[str], timeout: int
) -> Dict[str, Price]:
    for kind, word in (("region", region), *(("instance type", name) for name in instance_types)):
        if not re.fullmatch(r"[a-z0-9]+([-.][a-z0-9]+)+", word.lower()):
            example = "eu-west-1" if kind == "region" else "c5.xlarge"
            raise InputError(f'"{word[:80]}" is not a valid {kind}. Give one such as {example}.')
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError as error:
        raise CommandError(missing_required_lib("boto3")) from error
    region = region.lower()
    service = _service_region(region)
    config = Config(
        retries={"mode": "standard", "max_attempts": _ATTEMPTS}, connect_timeout=timeout, read_timeout=timeout
    )
    try:
        client = boto3.client("pricing", region_name=service, endpoint_url=endpoint_url, config=config)
        paginator = client.get_paginator("get_products")
        prices = {}
        for name in dict.fromkeys(instance_types):
            pages = paginator.paginate(ServiceCode="AmazonEC2", Filters=_term_matches(name.lower(), region))
            items = (item for page in pages for item in page.get("PriceList", ()))
            prices[name] = select_price(items, name.lower(), region)
        return prices
    except (BotoCoreError, ClientError, ValueError) as error:
        cause = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else type(error).__name__
        raise CommandError(
            f"The AWS Price List in {service} gave no prices for {region}: {str(error).rstrip('.')}. "
            f"{_advice(cause, region)}, or {_MANUAL_PRICES}."
        ) from error


def select_price(items: Iterable[str], instance_type: str, region: str) -> Price:
    """Filter the rows again here, so that the result does not depend on how the service applies filters."""
    wanted = _filters(instance_type, region)
    prices: Set[Price] = set()
    rows = 0
    for item in items:
        try:
            attributes = json.loads(item)["product"]["attributes"]
            # Older rows lack regionCode and marketoption.
            if all(attributes.get(key, value).lower() == value.lower() for key, value in wanted.items()):
                rows += 1
                prices.update(_hourly_prices(item))
        except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise ParseError(
                f"The AWS Price List sent a row for {instance_type} that cannot be read: {item[:200]!r}"
            ) from error
    if len(prices) == 1:
        return prices.pop()
    start = f"{instance_type} in {region} has"
    if prices:
        found = ", ".join(f"{price.as_dict()['hourly']} {price.currency}" for price in sorted(prices))
        raise InputError(f"{start} several on-demand Linux prices: {found}. Give its price yourself.")
    if rows:
        raise InputError(f"{start} no on-demand hourly price above 0. Give its price yourself.")
    raise InputError(
        f"{start} no on-demand Linux offer. Check both names and that the region has that type, or {_MANUAL_PRICES}."
    )


def _service_region(region: str) -> str:
    return next((service for start, service in _OTHER_SERVICES.items() if region.startswith(start)), _STANDARD_SERVICE)


def _advice(cause: str, region: str) -> str:
    if region.startswith("us-gov-"):
        return (
            "GovCloud has no Price List, and its credentials are not valid in the standard partition. Use a host "
            f"that reaches {_STANDARD_SERVICE}, with credentials of a standard AWS account that has pricing:GetProducts"
        )
    if cause in ("AccessDeniedException", "NoCredentialsError"):
        return "The lookup needs pricing:GetProducts; delegate ec2_price_info to a host that has this permission"
    if cause == "UnrecognizedClientException":
        return f"Use credentials of an account in the same AWS partition as {region}"
    return "Check that this host reaches the service"


def _filters(instance_type: str, region: str) -> Dict[str, str]:
    return {"instanceType": instance_type, "regionCode": region, **_ON_DEMAND_LINUX}


def _term_matches(instance_type: str, region: str) -> List[Dict[str, str]]:
    return [
        {"Type": "TERM_MATCH", "Field": key, "Value": value} for key, value in _filters(instance_type, region).items()
    ]


def _hourly_prices(item: str) -> Iterator[Price]:
    row = json.loads(item)
    for term in row["terms"].get("OnDemand", {}).values():
        for dimension in term["priceDimensions"].values():
            for currency, price in dimension["pricePerUnit"].items():
                if dimension["unit"] == "Hrs" and Decimal(price) > 0:
                    yield Price(Decimal(price), currency, int(row["product"]["attributes"]["vcpu"]))
