"""Every module really runs on Python 3.6, the system Python of EL8 and SLES 15, driven by ansible-core 2.16."""

import re
import shutil
import subprocess

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils import _records
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.file_steps import files
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.step import Request
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.site_steps import logins, retiring
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.upgrading import copies_with_a_higher_version
from tests.support import collection
from tests.support.paths import ROOT
from tests.support.price_list import AWS_ENV, price_list, row
from tests.support.pythons import ansible_core, oldest_target_python
from tests.support.run import play, write_inventory

XC, MOAB = ROOT / "examples/cray-xc/captures", ROOT / "examples/moab/captures"
LATER = {"nodes": "ALL", "start": "now+30days", "duration": "1 hour", "users": "root", "flags": "MAINT,DAILY"}
HEAD = HostOptions("ctl1", [], "/etc/slurm", None, 60)


def step(function, *arguments):
    # The space keeps Ansible from turning the text into a mapping.
    return " " + _records.dumps(Request(_records.name_of(function), arguments, {}))


def copy_python(python, disk):
    prefix = subprocess.check_output([python, "-c", "import sys; print(sys.base_prefix)"], text=True).strip()
    unused = shutil.ignore_patterns("test", "idlelib", "site-packages", "*.a", "*.opt-?.pyc")
    shutil.copytree(f"{prefix}/lib", disk / "opt/python36/lib", symlinks=True, ignore=unused)
    shutil.copytree(f"{prefix}/bin", disk / "opt/python36/bin", symlinks=True)
    # A build that was not made to be moved looks for this where it was installed.
    for library in (disk / "opt/python36/lib").glob("libpython3.6*.so.*"):
        shutil.copy(library, disk / "usr/lib")
    return "/opt/python36/bin/python3.6"


def calls(hosts, **modules):
    tasks = [{f"hpcops.cluster.{name}": options} for name, options in modules.items()]
    return {"hosts": hosts, "gather_facts": False, "become": hosts != "reader", "environment": AWS_ENV, "tasks": tasks}


@pytest.mark.parametrize("release", ["24.11"], indirect=True)
@pytest.mark.ci_on_newest_only
def test_every_module_runs(release, tmp_path):
    core, python = ansible_core("oldest"), oldest_target_python()
    with Hosts(release, ["ctl1"], preinstalled=True) as hosts, price_list([row("m5.xlarge", "0.192", 4)]) as prices:
        hosts.set_gpus("ctl1", 1)
        hosts.run("ctl1", "dpkg", "--purge", "logrotate")  # so that there is something to install
        interpreter = copy_python(python, hosts.root("ctl1"))
        assert hosts.run("ctl1", interpreter, "--version").startswith("Python 3.6.")
        host = {"ctl1": {**hosts.host_vars("ctl1"), "ansible_python_interpreter": interpreter}}
        # The modules that need lxml or boto3 run on this machine.
        reader = {"reader": {"ansible_connection": "local", "ansible_python_interpreter": python}}
        groups = {"slurm_controller": host, "slurm_database": host, "slurm_compute": host, "readers": reader}
        inventory = write_inventory(
            tmp_path,
            {**groups, "slurm_rest": host},
            **hosts.variables,
            slurm_cluster_name="lab",
            slurm_budget_allow=["decay"],
            maintenance_name="trial",
            maintenance_reboot=True,
            slurm_accounts=[{"name": "physics", "users": ["nobody"]}],
            slurm_enforce_limits=True,
            slurm_partitions=[{"name": "main", "Nodes": "ALL", "Default": True, "DefaultTime": "60"}],
            slurm_rates={"cpu_hour": 0.02, "gpu_hour": 1},
            slurm_budgets=[{"account": "physics", "amount": 100}],
            slurm_reservations=[{"name": "listed", **LATER}],
            slurm_usage_store="/var/tmp/usage",
            close_period="last-month",
            report_dir=tmp_path / "report",
            report_statement_jobs=True,
            report_publish_host="ctl1",
            backup_host="ctl1",
            restore_confirm="lab",
            import_dir=tmp_path / "imported",
        )
        # A module or a file of steps that the playbooks below do not call needs a line here.
        others = [
            calls("ctl1", hardware_facts={}, slurm_facts={}, slurm_usage_info={}, slurm_budget_info={}),
            calls("ctl1", slurm_node={"name": "ctl1", "state": "drained", "reason": "test"}),
            calls("ctl1", slurm_node={"name": "ctl1", "state": "resumed", "reason": "test"}),
            calls("ctl1", _site_step={"request": step(logins.restriction_refusals, HEAD)}),
            calls("ctl1", _site_step={"request": step(retiring.drain, HEAD, [], 0)}),
            calls("ctl1", _file_step={"request": step(files.write_files, HEAD, [], [])}),
            calls("ctl1", slurm_reservation={"name": "single", **LATER}),
            calls(
                "reader",
                cray_inventory={"xthwinv_src": f"{XC}/xthwinv.xml", "xtcli_src": f"{XC}/xtcli.txt"},
                moab_idlenodes={"nodes_src": f"{MOAB}/nodes.xml", "reservations_src": f"{MOAB}/reservations.xml"},
                ec2_price_info={"instance_types": ["m5.xlarge"], "region": "eu-west-1", "endpoint_url": prices.url},
            ),
        ]
        (tmp_path / "others.yml").write_text(yaml.safe_dump(others))
        changing = ["site.yml", "close.yml", "report.yml", "playbooks/import.yml", tmp_path / "others.yml"]
        changing += ["backup.yml", "restore.yml"]
        output = play(changing[0], inventory, *changing[1:], "-vvv", core=core).output
        output += play("playbooks/verify.yml", inventory, "playbooks/maintain.yml", "--check", "-vvv", core=core).output
        shutil.copytree(copies_with_a_higher_version(release), hosts.root("ctl1") / "srv/upgrade")
        repository = {"name": "slurm", "baseurl": "file:///srv/upgrade", "gpgcheck": False}
        upgrade = {"upgrade_version": release, "slurm_repository": repository, "backup_host": "ctl1"}
        output += play("upgrade.yml", inventory, "-vvv", variables=upgrade, core=core).output
    ran = set(re.findall(r"Using module file .*/hpcops/cluster/plugins/modules/(\w+)\.py", output))
    on_the_control_node = {path.stem for path in ROOT.glob("plugins/action/*.py")}
    assert ran == {module.name for module in collection.modules()} - on_the_control_node
    assert "Traceback" not in output
