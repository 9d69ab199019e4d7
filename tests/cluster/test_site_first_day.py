"""site.yml on hosts that have no Slurm."""

import base64
import contextlib
import json
import random
import subprocess

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.run import BIN, ansible_env, play

KEY = random.Random(7).randbytes(1024)
PASSWORD = "it's a \\ s3cret"
DAEMONS = [("ctl1", "slurmctld"), ("ctl1", "slurmdbd"), ("ctl1", "mariadb"), ("n1", "slurmd"), ("n2", "munge")]


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "munge.key").write_bytes(KEY)
    (folder / "vault-password").write_text("open\n")
    argv = [BIN / "ansible-vault", "encrypt", f"--vault-password-file={folder}/vault-password", folder / "munge.key"]
    subprocess.run(argv, env=ansible_env(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return folder


@pytest.fixture(scope="module")
def vault(secrets):
    """The option that opens the vaulted munge key."""
    return f"--vault-password-file={secrets}/vault-password"


@contextlib.contextmanager
def new_site(release, secrets):
    with Hosts(release, ["ctl1", "n1", "n2"]) as hosts:
        groups = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2"]}
        yield Site(hosts, groups, slurm_munge_key=str(secrets / "munge.key"), slurmdbd_password=PASSWORD)


@pytest.fixture
def bare(release, secrets):
    with new_site(release, secrets) as site:
        yield site


@pytest.fixture(scope="module")
def site(release, secrets, vault):
    """The hosts as the first run and a first job left them, with no reboot since. Its tests change no file."""
    with new_site(release, secrets) as site:
        site.first_run = site.run(vault, "--diff", "-vvv")
        site.first_job = site.submit("-N2", "--output=/tmp/first", script="srun hostname; sleep 1", user="admin")
        site.wait_for_job(site.first_job, "COMPLETED")
        yield site


@on_one_release
def test_other_user_id_and_wrong_clock_are_named_with_their_cure(bare, vault):
    bare.hosts.run("n1", "useradd", "--system", "--uid", "777", "slurm")
    # The hosts share the machine's clock, so it is Python's that is set ahead.
    hook = bare.hosts.root("n2") / "usr/lib/python3/dist-packages/zz-clock.pth"
    hook.write_text("import time; time.time = lambda real=time.time: real() + 600\n")
    played = bare.run(vault, succeeds=False, slurm_uid=901)
    assert "n1: the user slurm has the id 777, and the cluster" in played.text
    assert "usermod -u 901 slurm" in played.text
    assert "n2: the clock is 10 minutes ahead" in played.text
    assert played.changed == 0


@on_one_release
def test_unknown_name_and_closed_port_are_named(bare, vault):
    names = bare.hosts.root("n1") / "etc/hosts"
    names.write_text(names.read_text().replace(" ctl1", " other"))
    bare.hosts.run("n2", "sh", "-c", "apt-get update && apt-get install -y nftables")
    rules = "table inet t { chain c { type filter hook input priority 0; tcp dport 6818 drop; }; }"
    bare.hosts.run("n2", "nft", "-f", "-", stdin=rules)
    played = bare.run(vault, succeeds=False)
    assert "n1: the name ctl1 does not resolve here" in played.text
    assert "port 6818 on n2 is closed" in played.text
    assert played.changed == 0


@on_one_release
def test_check_mode_on_bare_hosts_shows_the_plan_and_does_nothing(bare, vault):
    played = bare.run(vault, "--check", "--diff")
    assert "+NodeName=n[1-2]" in played.output
    why = "until the user slurm exists" if bare.hosts.prefix else "Slurm is not installed here"
    assert f"{why}, so only our own checks ran" in played.text
    assert "s3cret" not in played.output
    assert bare.hosts.attempt("ctl1", "id", "slurm").returncode
    assert not bare.file("ctl1").parent.exists()


def test_one_run_gives_a_finished_two_node_job_that_sacct_shows(site):
    played = site.first_run
    assert "A trial slurmctld started" in played.text
    assert "s3cret" not in played.output
    assert base64.b64encode(KEY)[:40].decode() not in played.output

    row = ("sacct", "-a", "-X", "-n", "-P", "-j", site.first_job, "-o", "User,NodeList,State")
    wait_until(lambda: site.slurm(*row) == "admin|n[1-2]|COMPLETED", lambda: site.slurm(*row))
    assert sorted((site.hosts.root("n1") / "tmp/first").read_text().split()) == ["n1", "n2"]


@on_one_release
def test_report_shows_a_running_job_and_the_usage_of_the_finished_one(site, vault, tmp_path):
    job = site.submit("-N2", "--job-name=second", "--output=/tmp/out", user="admin")
    site.wait_for_job(job, "RUNNING")
    elapsed = ("sacct", "-a", "-X", "-n", "-j", job, "-o", "ElapsedRaw")
    wait_until(lambda: int(site.slurm(*elapsed) or 0) > 1, "accounting")
    play("report.yml", site.inventory(), vault, variables={"report_dir": tmp_path})
    site.slurm("scancel", job)
    (cluster,) = json.loads((tmp_path / "report.json").read_text())["clusters"]
    assert [(str(row["id"]), row["user"], row["nodes"]) for row in cluster["slurm"]["running_jobs"]] == [
        (job, "admin", 2)
    ]
    assert [(row["user"], row["jobs"]) for row in cluster["usage"]["users"]] == [("admin", 2)]
    assert "second" in (tmp_path / "report.html").read_text()


def test_secrets_are_their_owners_alone(site):
    for host in site.hosts.names:
        assert (site.hosts.root(host) / "etc/munge/munge.key").read_bytes() == KEY
        assert site.slurm("stat", "-c", "%U %a", "/etc/munge/munge.key", host=host) == "munge 400"
    assert site.slurm("stat", "-c", "%U %a", "/etc/slurm/slurmdbd.conf") == "slurm 600"
    assert site.slurm("mariadb", "-N", "-e", "SELECT @@innodb_lock_wait_timeout") == "900"


def test_second_run_changes_and_restarts_nothing(site, vault):
    pids = [site.pid(*daemon) for daemon in DAEMONS]
    played = site.run(vault)
    assert played.changed == 0
    assert "Action: nothing" in played.text
    assert [site.pid(*daemon) for daemon in DAEMONS] == pids
    tasks = int(played.output.rpartition("\nn1 ")[2].split("ok=")[1].split()[0])
    assert tasks == 1


@on_one_release
def test_key_and_password_in_use_are_never_replaced(site, vault, tmp_path):
    (tmp_path / "other.key").write_bytes(KEY[::-1])
    assert "A key in use is never replaced" in site.run(succeeds=False, slurm_munge_key=tmp_path / "other.key").text
    assert "differs from the one in use" in site.run(vault, succeeds=False, slurmdbd_password="other").text
    assert (site.hosts.root("n1") / "etc/munge/munge.key").read_bytes() == KEY
    assert "s3cret" in site.file("ctl1", "slurmdbd.conf").read_text()
