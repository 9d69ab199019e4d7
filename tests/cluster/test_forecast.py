"""The rehearsal with accounts and the scheduler, on a real cluster with a queue. The cluster itself is not changed."""

import copy
import json
import re
from typing import NamedTuple

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.inside import copy_code_into
from tests.cluster.harness.sandbox import wait_until

SETTINGS = {
    "AccountingStorageEnforce": "associations,limits,qos",
    "PriorityType": "priority/multifactor",
    "PriorityWeightQOS": 1000,
    "PriorityCalcPeriod": 1,
    "OverTimeLimit": 60,
}
PARTITIONS = [
    "PartitionName=all Nodes=c[01-02],g01 Default=YES MaxTime=7-00:00:00",
    "PartitionName=gpu Nodes=g[01-02] MaxTime=7-00:00:00",
]
QOS = [{"name": "long", "priority": 10}, {"name": "high", "priority": 20}]
ACCOUNTS = [
    {"name": "physics", "qos": ["normal", "long", "high"], "users": [{"name": "ann", "max_jobs": 1}]},
    {"name": "biology", "users": [{"name": "bob"}]},
    {"name": "guests"},
]
# Each waits for another cause, which hides from Slurm's reason whether the job fits.
WAITING = {
    "limited": ("ann", "-t 2-0 --qos=long"),
    "held": ("bob", "--hold -N3 -t 60"),
    "dependent": ("bob", "--dependency=afterok:{running} -p gpu --gres=gpu:h100:2 -t 60"),
    "later": ("bob", "--begin=now+1day --array=1-50 -c4 -t 30"),
    "either": ("bob", "-p all,gpu -N2 --exclusive -t 90"),
    "drained": ("bob", "-w c02 -t 10"),
    "featured": ("bob", "--begin=now+1day -C big -t 10"),
    "whole": ("bob", "--hold --exclusive -t 10"),
    "reserved": ("ann", "--reservation=course --qos=high -t 20"),
}


class Lab(NamedTuple):
    cluster: SlurmCluster
    jobs: dict

    def review(self, edit=(), accounts=None, qos=None, allow=()):
        """`edit` replaces one text of slurm.conf by another. `accounts` and `qos` update entries by their names."""
        text = (self.cluster.etc / "slurm.conf").read_text()
        assert not edit or edit[0] in text
        wanted = {
            "files": {"slurm.conf": text.replace(*edit, 1) if edit else text},
            "accounts": updated(ACCOUNTS, accounts or {}),
            "qos": updated(QOS, qos or {}),
            "allow": allow,
        }
        return json.loads(
            self.cluster.run("python3", "-m", "tests.cluster.harness.reviewing", stdin=json.dumps(wanted))
        )

    def named_in(self, text):
        """Each pending job that the text names, with the reason."""
        names = {number: name for name, number in self.jobs.items()}
        return {names[number]: reason for number, reason in re.findall(r"(\d+)(?:_\S+)? \(\w+: ([^)]*)\)", text)}


def updated(entries, changes):
    entries = [{**copy.deepcopy(entry), **changes.get(entry["name"], {})} for entry in entries]
    return [entry for entry in entries if not entry.get("gone")]


def start(cluster):
    cluster.configure(SETTINGS, lines=PARTITIONS)
    conf = cluster.etc / "slurm.conf"
    conf.write_text(conf.read_text().replace("NodeName=c01 ", "NodeName=c01 Features=big "))
    cluster.start()
    copy_code_into(cluster)
    script = """
        useradd ann; useradd bob
        sacctmgr -i add qos long priority=10; sacctmgr -i add qos high priority=20
        sacctmgr -i add account physics qos=normal,long,high; sacctmgr -i add account biology,guests
        sacctmgr -i add user ann account=physics maxjobs=1; sacctmgr -i add user bob account=biology
        scontrol update NodeName=c02 State=DRAIN Reason=fan
    """
    cluster.run("sh", "-ec", script)
    wait_until(lambda: not cluster.attempt("sbatch", "--test-only", "--wrap=true", user="bob").returncode, "bob")
    jobs = {"running": cluster.submit("-t", "600", "-w", "g01", "-c2", user="ann")}
    cluster.wait_for_job(jobs["running"], "RUNNING")
    for name, holder in (("course", "Users=ann"), ("visit", "Accounts=guests")):
        words = (f"ReservationName={name}", "StartTime=now+10days", "Duration=60", "NodeCnt=1", holder)
        cluster.run("scontrol", "create", *words)
    for name, (user, options) in WAITING.items():
        jobs[name] = cluster.submit(*options.format(**jobs).split(), user=user)
    return Lab(cluster, jobs)


@pytest.fixture(scope="module")
def lab(release):
    with SlurmCluster(release) as cluster:
        yield start(cluster)


@pytest.mark.parametrize(
    ("edit", "stranded"),
    [
        (("Default=YES MaxTime=7-00:00:00", "Default=YES MaxTime=1-00:00:00"), {"limited": "PartitionTimeLimit"}),
        (("Default=YES", "Default=YES MaxNodes=1"), {"held": "PartitionNodeLimit"}),
        (("Features=big", "Features=small"), {"featured": "BadConstraints"}),
        (("Nodes=g[01-02]", "Nodes=g01"), {"dependent": "BadConstraints"}),
        (("Default=YES", "Default=YES DenyAccounts=physics"), {"limited": "account", "reserved": "account"}),
        (("Default=YES", "Default=YES DenyQos=high"), {"reserved": "QOS"}),
    ],
)
def test_partition_that_a_pending_job_no_longer_fits_is_refused(lab, edit, stranded):
    refusal = lab.review(edit)["refusal"]
    named = lab.named_in(refusal)
    assert named.keys() == stranded.keys(), refusal
    assert all(word.lower() in named[job].lower() for job, word in stranded.items()), refusal


@pytest.mark.parametrize(
    ("change", "stranded"),
    [
        ({"accounts": {"physics": {"qos": ["normal", "high"]}}}, {"limited": "InvalidQOS"}),
        ({"qos": {"long": {"max_wall": "1-00:00:00"}}}, {"limited": "QOSMaxWallDurationPerJobLimit"}),
        ({"accounts": {"biology": {"grp_tres": {"gres/gpu": 1}}}}, {"dependent": "AssocGrpGRES"}),
        # These two ask for fewer CPUs, and get whole nodes of 8.
        ({"accounts": {"biology": {"grp_tres": {"cpu": 7}}}}, dict.fromkeys(("whole", "either"), "AssocGrpCpuLimit")),
    ],
)
def test_limit_that_a_pending_job_can_never_meet_is_refused(lab, change, stranded):
    before = lab.cluster.run("sacctmgr", "-P", "show", "transaction")
    refusal = lab.review(**change)["refusal"]
    assert lab.named_in(refusal) == stranded, refusal
    assert refusal.count("slurm_allow") == 1
    assert lab.cluster.run("sacctmgr", "-P", "show", "transaction") == before

    allowed = lab.review(**change, allow=re.findall(r"change:\w+", refusal))
    assert lab.named_in(" ".join(allowed["warnings"])) == stranded


def test_limit_that_only_delays_jobs_is_accepted(lab):
    found = lab.review(accounts={"biology": {"max_jobs": 1, "grp_tres": {"cpu": 16}, "max_wall": "02:00:00"}})
    assert found == {
        "refusal": "",
        "summary": "A rehearsal lost nothing (jobs: 10, drains: 1, reservations: 2).",
        "warnings": [],
    }


def test_blocked_user_is_accepted_and_the_held_jobs_are_listed(lab):
    found = lab.review(accounts={"physics": {"users": [{"name": "ann", "max_jobs": 0}]}})
    assert found["refusal"] == ""
    assert lab.named_in(found["summary"]) == {"limited": "AssocMaxJobsLimit", "reserved": "AssocMaxJobsLimit"}


def test_limit_that_would_end_a_running_job_is_refused(lab):
    found = lab.review(qos={}, accounts={"physics": {"max_tres_mins_per_job": {"cpu": 1000}}})
    assert f"of the account physics would end the job {lab.jobs['running']} (ann, running)" in found["refusal"]


def test_removing_an_account_that_a_reservation_names_is_refused(lab):
    refusal = lab.review(accounts={"guests": {"gone": True}})["refusal"]
    assert "the change loses the reservation visit" in refusal


def test_partition_with_an_invalid_billing_weight_is_refused(lab):
    refusal = lab.review(("Default=YES", "Default=YES TRESBillingWeights=CPU=1,GRES/fpga=2"))["refusal"]
    assert "slurmctld does not start" in refusal


def test_settings_made_with_scontrol_are_named_and_the_job_that_needs_one_is_kept(release):
    with SlurmCluster(release) as cluster:
        lab = start(cluster)
        cluster.run("scontrol", "update", "PartitionName=all", "MaxTime=30-0")
        cluster.run("scontrol", "update", "NodeName=c01", "Weight=77")
        cluster.run("scontrol", "setdebug", "debug2")
        edit = ("OverTimeLimit=60", "OverTimeLimit=60\nKillWait=40")

        (warning,) = lab.review(edit)["warnings"]
        lab.jobs["month"] = cluster.submit("--hold", "-t", "20-0", user="bob")
        refusal = lab.review(edit)["refusal"]

        (cluster.etc / "slurm.conf").write_text((cluster.etc / "slurm.conf").read_text().replace(*edit))
        cluster.run("scontrol", "reconfigure")
        wait_until(lambda: "MaxTime=7-00" in cluster.attempt("scontrol", "show", "partition", "all").stdout, "MaxTime")
        is_weight_undone = "Weight=77" not in cluster.run("scontrol", "show", "node", "c01")

    weight = ", Weight=77 of c01" if is_weight_undone else ""
    assert f"scontrol: SlurmctldDebug=debug2, MaxTime=30-00:00:00 of the partition all{weight}." in warning
    assert lab.named_in(refusal) == {"month": "PartitionTimeLimit"}


def test_previewed_order_is_the_order_after_the_change(release):
    def queue():
        rows = cluster.run("squeue", "-h", "-t", "PD", "--sort=-p,i", "-o", "%i %Q").splitlines()
        return [row.split()[0] for row in rows if row.split()[1] != "0"]

    with SlurmCluster(release) as cluster:
        lab = start(cluster)
        for user, qos in [("ann", "long"), ("bob", "normal"), ("ann", "high"), ("ann", "normal")] * 5:
            cluster.submit("--begin=now+1day", f"--qos={qos}", "-t", "5", user=user)
        before = queue()
        edit = ("PriorityWeightQOS=1000", "PriorityWeightQOS=1000\nPriorityWeightAssoc=5000")
        summary = lab.review(edit, {"biology": {"priority": 9}}, {"long": {"priority": 30}})["summary"]

        cluster.run(
            "sh",
            "-ec",
            "sacctmgr -i modify qos long set priority=30; sacctmgr -i modify account biology set priority=9",
        )
        (cluster.etc / "slurm.conf").write_text((cluster.etc / "slurm.conf").read_text().replace(*edit))
        cluster.stop_daemon("slurmctld")
        cluster.start_daemon("slurmctld")
        wait_until(lambda: queue() != before, "the new priorities")
        after = queue()

    rows = re.findall(r"^ +\d+  (\S+) \(.*?\) +(\S+) \(", summary, re.MULTILINE)
    assert rows == list(zip(before, after, strict=True))[:20], summary
    assert f"The first 20 of {len(before)} pending jobs" in summary
    assert re.search(r"on average: bob up [\d.]+, ann down", summary)
