"""A stand-in for the AWS Price List service on loopback, for the real boto3 to talk to."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import botocore.loaders

PARTITIONS = botocore.loaders.Loader().load_data("endpoints")["partitions"]

# Nothing but the loopback server is ever asked, for prices or for credentials.
AWS_ENV = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "no_proxy": "127.0.0.1",
}


def row(instance_type, price, vcpus, region="eu-west-1", currency="USD", **attributes):
    """A constructed on-demand Linux offer, with the keys that AWS's have."""
    usual = {
        "instanceType": instance_type,
        "regionCode": region,
        "vcpu": str(vcpus),
        "operatingSystem": "Linux",
        "tenancy": "Shared",
        "preInstalledSw": "NA",
        "capacitystatus": "Used",
        "marketoption": "OnDemand",
        "licenseModel": "No License required",
        "operation": "RunInstances",
    }
    term = {"priceDimensions": {"SKU.TERM.RATE": {"unit": "Hrs", "pricePerUnit": {currency: price}}}}
    return {"product": {"attributes": {**usual, **attributes}}, "terms": {"OnDemand": {"SKU.TERM": term}}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({**request, "signed": self.headers["Authorization"]})
        if self.headers["X-Amz-Target"] != "AWSPriceListService.GetProducts" or request["ServiceCode"] != "AmazonEC2":
            self._send(400, {"__type": "InvalidParameterException"})
        elif server.account_in and self.headers["Authorization"].split("/")[2] not in _services(server.account_in):
            message = "The security token included in the request is invalid."
            self._send(400, {"__type": "UnrecognizedClientException", "Message": message})
        elif server.errors:
            self._send(400, {"__type": server.errors.pop(0), "Message": "refused by the test"})
        else:
            rows = [row for row in server.rows if not server.filtering or _matches(row, request["Filters"])]
            start = int(request.get("NextToken", 0))
            page = {"FormatVersion": "aws_v1", "PriceList": [json.dumps(row) for row in rows[start : start + 2]]}
            self._send(200, {**page, "NextToken": str(start + 2)} if start + 2 < len(rows) else page)

    def _send(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _services(region):
    """The regions with a Price List that knows the credentials of an account in `region`, by botocore's data."""
    partition = next(partition for partition in PARTITIONS if re.match(partition["regionRegex"], region))
    return partition["services"].get("api.pricing", {}).get("endpoints", {})


def _matches(row, filters):
    # The older captures lack some attributes that today's rows have.
    attributes = row["product"]["attributes"]
    return all(attributes.get(each["Field"], each["Value"]).lower() == each["Value"].lower() for each in filters)


@contextlib.contextmanager
def price_list(rows, errors=(), filtering=True, account_in=None):
    """Serves two rows a page, after answering with each of `errors`. The server has `url` and `requests`."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.rows, server.errors, server.filtering, server.requests = rows, list(errors), filtering, []
        server.account_in = account_in
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
