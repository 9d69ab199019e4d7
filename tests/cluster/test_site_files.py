"""The site's own files, scripts, submit filter and topology, on a cluster that runs a job."""

import json
import re

import pytest

from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import assert_nothing_is_lost, config_files, refused, setting
from tests.cluster.harness.sandbox import wait_until

FILTER = """
function slurm_job_submit(job, partitions, uid)
    if job.name == "%s" then
        slurm.log_user("not that name")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""


def beside_inventory(site, **texts):
    for name, text in texts.items():
        (site.hosts.base / name).write_text(text)


def logging(word):
    return f'#!/bin/sh\necho {word} >> "/tmp/order.$SLURM_JOB_ID"\n'


def order_of_scripts(site, expected):
    job = site.submit("--nodelist=n3", script="echo job >> /tmp/order.$SLURM_JOB_ID")
    path = site.hosts.root("n3") / f"tmp/order.{job}"
    wait_until(lambda: site.job_state(job) == "COMPLETED", lambda: site.slurm("sh", "-c", "squeue -t all; sinfo -R"))
    assert path.read_text().split() == expected


def rejects(site, name):
    return "not that name" in site.hosts.attempt("ctl1", "sbatch", "--test-only", "-J", name, "--wrap=true").stderr


@pytest.mark.ci_on_newest_only
def test_files_come_change_and_go_while_a_job_runs(running_site):
    site = running_site
    # The second was saved on Windows.
    beside_inventory(site, b=logging("b"), a="\ufeff" + logging("a").replace("\n", "\r\n"), z=logging("z"))
    beside_inventory(site, lua=FILTER % "bad")
    site.host_variables = {name: {"slurm_switch": f"core/{leaf}"} for name, leaf in (("n1", "l1"), ("n3", "l2"))}
    features = {
        "slurm_prolog": ["b", "a"],
        "slurm_epilog": ["z"],
        "slurm_job_submit_lua": "lua",
        "slurm_config": {"Include": "more.conf"},
        "slurm_files": [
            {"name": "more.conf", "content": "KillWait=33\n"},
            {"name": "plugstack.conf", "content": "optional /absent.so\n", "hosts": ["slurm_compute"]},
        ],
    }
    played = site.run(**features)
    assert "topology.conf leaves out n2, which has no slurm_switch" in played.text
    assert "The submit filter took a trial job." in played.text
    assert setting(site, "KillWait") == "33"
    order_of_scripts(site, ["b", "a", "job", "z"])
    assert rejects(site, "bad")
    tree = {line.split()[0]: line for line in site.slurm("scontrol", "show", "topology").splitlines()}
    assert "Nodes=n[1,3] Switches=l[1-2]" in tree["SwitchName=core"]
    assert "Nodes=n3" in tree["SwitchName=l2"]

    started = site.slurm("scontrol", "show", "slurmd", host="n3").partition("Boot time")[2].split()[1]
    beside_inventory(site, lua=FILTER % "worse")
    assert "Action: nothing" in site.run(**{**features, "slurm_prolog": ["a", "b"]}).text
    assert started in site.slurm("scontrol", "show", "slurmd", host="n3")
    order_of_scripts(site, ["a", "b", "job", "z"])
    assert (rejects(site, "bad"), rejects(site, "worse")) == (False, True)

    site.host_variables = {}
    site.run()
    order_of_scripts(site, ["job"])
    assert not rejects(site, "worse")
    for host in ("ctl1", "n1"):
        left = {path.name for path in site.file(host).parent.iterdir()}
        assert left.isdisjoint({"prolog.d", "prolog.sh", "epilog.sh", "job_submit.lua", "topology.conf", "more.conf"})
        assert [name for name in left if host in name] == [f".hpcops-files-{host}.json"]
        assert list(json.loads(site.file(host, f".hpcops-files-{host}.json").read_text())["files"]) == [
            ".hpcops-identity.json"
        ]
    assert_nothing_is_lost(site)


@pytest.mark.keeps_state
def test_what_each_node_would_fail_on_is_refused(running_site):
    beside_inventory(
        running_site, sh="#!/bin/bash\nif true; then\n", py="#!/usr/bin/env python3\nprint(\n", rb="#!/x/y\n"
    )
    files = [
        {"name": "plugstack.conf", "content": "required /absent.so\n"},
        {"name": "oci.conf", "content": "Nonsense=1\n" if running_site.hosts.release != "22.05" else "Nonsense\n"},
    ]
    files.append({"name": "acct_gather.conf", "content": "hunter2=x\n", "secret": True, "hosts": ["n3"]})
    said = refused(running_site, slurm_prolog=["sh", "py"], slurm_epilog=["rb"], slurm_files=files)
    assert "prolog.d/sh has a syntax error. bash says: sh: line 3: syntax error: unexpected end of file" in said
    assert "prolog.d/py has a syntax error. python3 says:" in said
    assert "n[1-3]: The script /etc/slurm/epilog.d/rb is for /x/y, which is not on this host" in said
    assert "With the new plugstack.conf, no job could be submitted or started here" in said
    assert "n3: With acct_gather.conf, slurmd does not start on this node's files" in said
    assert "hunter2" not in said
    assert re.search("oci.conf, line 1: This is not|scrun says: .*unrecognized key: Nonsense", said)


@pytest.mark.keeps_state
@pytest.mark.ci_on_newest_only
def test_broken_submit_filter_is_refused(running_site):
    beside_inventory(running_site, lua=FILTER.replace('job.name == "%s"', 'job.account:match("x")'))
    assert "job_submit.lua fails on a trial job" in refused(running_site, slurm_job_submit_lua="lua")


@pytest.mark.keeps_state
@on_one_release
def test_private_tmp_is_not_turned_on_under_a_running_job(running_site):
    said = refused(running_site, slurm_private_tmp="/local/slurm")
    assert f"A private /tmp would be turned on under the job {running_site.job} (admin, running)" in said


@on_one_release
def test_secret_that_only_nodes_have_is_put_back_when_one_fails_on_it(running_site):
    site = running_site
    unit = site.hosts.root("n3") / "etc/systemd/system/slurmd.service.d"
    unit.mkdir()
    (unit / "gate.conf").write_text("[Service]\nExecStartPre=/bin/grep -q first /etc/slurm/gate\n")
    site.hosts.run("n3", "systemctl", "daemon-reload")
    gate = {"name": "gate", "secret": True, "hosts": ["n1", "n3"], "on_change": "restart all daemons"}
    pid = site.pid("ctl1", "slurmctld")
    site.run(slurm_files=[{**gate, "content": "first hunter2"}])

    def files():
        return {
            (host, name): text
            for host, own in config_files(site).items()
            for name, text in own.items()
            if "files" not in name
        }

    before = files()
    played = site.run("-vvv", "--diff", succeeds=False, slurm_files=[{**gate, "content": "second hunter2"}])
    assert "n3: slurmd did not restart" in played.text
    assert "hunter2" not in played.output
    assert files() == before
    assert site.file("n1", "gate").stat().st_mode & 0o777 == 0o600
    assert site.slurm("systemctl", "is-active", "slurmd", host="n3") == "active"
    assert site.pid("ctl1", "slurmctld") == pid
    assert_nothing_is_lost(site)


def test_configless_node_gets_only_what_slurm_does_not_send(running_site):
    site = running_site
    beside_inventory(site, a=logging("a"))
    site.groups["slurm_compute"].append("n4")
    files = [{"name": "more.conf", "content": "KillWait=33\n"}, {"name": "notes", "content": "x"}]
    site.change(slurm_configless=True, slurm_switch="leaf", slurm_prolog=["a"], slurm_files=files)
    site.change(slurm_config={"Include": "more.conf"})
    site.run()
    assert {"notes", "prolog.sh"} == {name for name in config_files(site)["n4"] if name[0] != "."} - {"plugstack.conf"}
    assert "SwitchName=leaf Nodes=n[1-4]" in site.hosts.run("n4", "cat", "/run/slurm/conf/topology.conf")
    site.slurm("srun", "--nodelist=n4", "sh", "-c", "grep a /tmp/order.$SLURM_JOB_ID")
    assert site.run().changed == 0
    files[0]["content"] = "KillWait=34\n"
    site.run()
    assert site.hosts.run("n4", "cat", "/run/slurm/conf/more.conf") == "KillWait=34\n"
    assert_nothing_is_lost(site)
