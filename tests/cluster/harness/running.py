"""What tests of `running_site` ask of it."""

import re

PARTITIONS = [{"name": "main", "Nodes": "ALL", "Default": True}, {"name": "closed", "Nodes": "n1"}]
# A budget needs a DefaultTime. These tests give every job that counts a time limit.
FOR_BUDGETS = [{"name": "DEFAULT", "DefaultTime": "UNLIMITED"}, *PARTITIONS]


def assert_nothing_is_lost(site):
    assert site.job_state(site.job) == "RUNNING"
    assert site.hosts.run("n1", "pgrep", "-c", "-u", "admin", "-f", "^sleep 7200") == "1\n"
    assert site.job_state(site.waiting) == "PENDING"
    assert site.slurm("sinfo", "-h", "-n", "n2", "-p", "main", "-o", "%E") == "bad fan"
    assert site.slurm("sinfo", "-h", "-p", "closed", "-o", "%a") == "down"


def config_files(site):
    """Each host's, by name, with our hidden ones."""
    folders = {host: site.file(host).parent for host in site.hosts.names}
    return {
        host: {path.name: path.read_bytes() for path in folder.glob("*") if path.is_file()}
        for host, folder in folders.items()
    }


def refused(site, *options, **changes):
    """The message of a run that must fail, and write nothing and leave the controller alone."""
    pid, files = site.pid("ctl1", "slurmctld"), config_files(site)
    played = site.run(*options, succeeds=False, **changes)
    assert (site.pid("ctl1", "slurmctld"), config_files(site)) == (pid, files)
    assert played.changed == 0
    return played.text


def entry_in(refusal):
    return re.search(r'add "(change:\w+)" to slurm_allow', refusal)[1]


def setting(site, key):
    return re.search(rf"^{key} *= (\S+)", site.slurm("scontrol", "show", "config"), re.MULTILINE)[1]
