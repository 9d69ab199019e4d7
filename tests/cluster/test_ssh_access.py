"""slurm_restrict_ssh with a real sshd. That a login joins its job's cgroup needs a real kernel: see tests/kernel."""

from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import assert_nothing_is_lost, config_files, entry_in, refused, setting


def stacks(site):
    return {node: (site.hosts.root(node) / "etc/pam.d/sshd").read_bytes() for node in ("ctl1", "n1", "n3")}


def test_only_users_with_a_job_and_the_named_ones_log_in(running_site):
    site, before = running_site, stacks(running_site)
    for host in ("ctl1", "n3"):
        script = 'groupadd -g 3000 ops; for n in 1 2 3; do useradd -m -p "*" -u 200$n u$n; done; usermod -aG ops u3'
        site.hosts.run(host, "sh", "-ec", script)
    site.host_variables["n3"] = {"slurm_restrict_ssh": True, "slurm_ssh_users": ["%ops"]}
    refusal = refused(site)
    assert f"PrologFlags would change under the job {site.job} " in refusal
    site.run(slurm_allow=entry_in(refusal))
    job = site.submit("--nodelist=n3", user="u1")
    site.wait_for_job(job, "RUNNING")
    assert [user for user in ("root", "admin", "u1", "u2", "u3") if not site.logs_in(user, "n3")] == ["u2"]
    assert {**stacks(site), "n3": before["n3"]} == before

    site.host_variables = {}
    site.run()
    assert stacks(site) == before
    assert site.logs_in("u2", "n3")
    assert site.job_state(job) == "RUNNING"
    assert_nothing_is_lost(site)


@on_one_release
def test_stack_that_locks_ansible_out_of_one_node_leaves_all_as_it_was(running_site):
    site, before = running_site, (stacks(running_site), config_files(running_site))
    site.hosts.run("n3", "sh", "-ec", "rm /usr/lib/*/security/pam_succeed_if.so")
    site.host_variables = {name: {"slurm_restrict_ssh": True} for name in ("n1", "n3")}
    played = site.run(succeeds=False, slurm_allow=entry_in(refused(site)))
    assert "n3: With the new PAM stack, Ansible cannot log in" in played.text
    assert "The previous one is back" in played.text
    assert (stacks(site), config_files(site)) == before
    assert site.logs_in("admin", "n3")
    assert setting(site, "PrologFlags") == "(null)"
    assert_nothing_is_lost(site)
