"""slurmrestd on whole hosts. Slurm itself says whether a token passes."""

import base64
import json

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.site import Site

KEY = "var/lib/hpcops/jwt_hs256.key"
# The newest version of the API in each release's source.
API = {"22.05": "v0.0.38", "23.02": "v0.0.39", "23.11": "v0.0.40", "24.05": "v0.0.41", "24.11": "v0.0.42"}
API |= {"25.05": "v0.0.43", "25.11": "v0.0.44", "26.05": "v0.0.45"}
GET = """
import http.client, json, sys
address, path, headers = json.load(sys.stdin)
try:
    connection = http.client.HTTPConnection(address, timeout=20)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    print(json.dumps([response.status, response.read().decode()]))
except ConnectionRefusedError:
    print('[0, ""]')
"""


def get(site, host, what, token=None, address="127.0.0.1:6820"):
    """`what` is such as `slurm/nodes`. The status is 0 where nothing listens."""
    path = "/" + what.replace("/", f"/{API[site.hosts.release]}/")
    headers = {"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token} if token else {}
    return json.loads(site.hosts.run(host, "python3", "-c", GET, stdin=json.dumps([address, path, headers])))


def new_token(site):
    return site.slurm("scontrol", "token", "lifespan=3600").partition("=")[2]


def assert_answers(site, host, token, **where):
    status, body = get(site, host, "slurm/nodes", token, **where)
    assert status == 200, body
    assert "n1" in [node["name"] for node in json.loads(body)["nodes"]], body
    status, body = get(site, host, "slurmdb/clusters", token, **where)
    assert status == 200, body
    assert [cluster["name"] for cluster in json.loads(body)["clusters"]] == ["lab"], body


def state(site, host):
    return site.hosts.attempt(
        host, "sh", "-c", "systemctl is-active slurmrestd; systemctl is-enabled slurmrestd"
    ).stdout


def test_from_bare_hosts_a_token_gets_answers_and_nothing_else_does(release):
    with Hosts(release, ["ctl1", "db1", "n1"]) as hosts:
        groups = {"slurm_controller": ["ctl1"], "slurm_compute": ["n1"], "slurm_rest": ["n1"]}
        site = Site(hosts, {**groups, "slurm_database": ["db1"]})
        assert "slurmrestd" in site.run("--check", "--diff").text
        assert not (hosts.root("ctl1") / KEY).exists()
        played = site.run("--diff", "-vvv")

        token, key = new_token(site), (hosts.root("ctl1") / KEY).read_bytes()
        assert_answers(site, "n1", token)
        for what in ("slurm/nodes", "slurmdb/clusters"):
            assert get(site, "n1", what)[0] == 401
            status, body = get(site, "n1", what, token[:-8] + "AAAAAAAA")
            assert status != 200
            assert '"n1"' not in body
        assert get(site, "ctl1", "slurm/nodes", token, f"{hosts.address('n1')}:6820")[0] == 0
        assert site.slurm("ps", "-o", "user:20=", "-p", site.pid("n1", "slurmrestd"), host="n1") == "slurmrestd"

        assert (hosts.root("db1") / KEY).read_bytes() == key
        assert not (hosts.root("n1") / KEY).exists()
        assert site.slurm("stat", "-c", "%U %a", f"/{KEY}") == "slurm 400"
        assert base64.b64encode(key).decode()[:40] not in played.output
        assert key.hex() not in played.output
        assert site.run().changed == 0


@pytest.mark.ci_on_newest_only
def test_it_is_added_moved_taken_out_and_added_again_under_a_running_job(running_site):
    site, rest = running_site, {"slurm_rest": ["ctl1", "n4"]}
    before = site.file("ctl1").read_text()
    assert "+AuthAltTypes=auth/jwt" in site.run("--check", "--diff", groups=rest).output
    assert site.file("ctl1").read_text() == before
    assert not (site.hosts.root("ctl1") / KEY).exists()

    site.run(groups=rest)
    token, outside = new_token(site), f"{site.hosts.address('n4')}:7000"
    assert_answers(site, "ctl1", token)
    assert_answers(site, "n4", token)

    controller = site.pid("ctl1", "slurmctld")
    site.host_variables["n4"] = {"slurm_rest_address": outside}
    site.run(groups={"slurm_rest": ["n4"]})
    assert_answers(site, "n1", token, address=outside)
    assert get(site, "n4", "slurm/nodes", token)[0] == 0
    assert state(site, "ctl1").split() == ["inactive", "disabled"]
    assert site.pid("ctl1", "slurmctld") == controller

    site.run(groups={"slurm_login": ["n4"]})
    assert state(site, "n4").split() == ["inactive", "disabled"]
    assert site.file("ctl1").read_text() == before
    site.run(groups={"slurm_rest": ["n4"]})
    assert_answers(site, "n1", token, address=outside)
    assert site.job_state(site.job) == "RUNNING"


@on_one_release
def test_sites_own_key_and_own_slurmrestd_are_left_alone(running_site):
    site, path = running_site, "/etc/slurm/own.key"
    site.hosts.run(
        "ctl1", "install", "-o", "slurm", "-m", "600", "/dev/stdin", path, stdin="the site's key, 32 bytes or more"
    )
    for host in ("n1", "n2"):
        unit = site.hosts.root(host) / "etc/systemd/system/slurmrestd.service"
        unit.write_text("[Service]\nExecStart=/bin/sleep infinity\n")
        site.hosts.run(host, "systemctl", "start", "slurmrestd")
    own = site.pid("n2", "slurmrestd")
    site.change(slurm_config={"AuthAltParameters": f"jwt_key={path},disable_token_creation"})

    refused = site.run(groups={"slurm_rest": ["n1"]}, succeeds=False)
    assert "Nothing was changed. n1: its slurmrestd was not started by hpcops.cluster" in refused.text
    site.run(groups={"slurm_rest": ["n3"]})
    assert_answers(site, "n3", new_token(site))
    assert site.file("ctl1", "own.key").read_text() == "the site's key, 32 bytes or more"
    assert not (site.hosts.root("ctl1") / KEY).exists()
    assert site.pid("n2", "slurmrestd") == own != "0"
