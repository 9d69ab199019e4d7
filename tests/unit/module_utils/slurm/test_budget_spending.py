"""A budget's spending, tested with canned slurmdbd output, and the weights of shards and MPS."""

from datetime import datetime
from fractions import Fraction

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError
from ansible_collections.hpcops.cluster.plugins.module_utils._rates import parse_rates
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Result
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.database import Key
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.declared import Declared
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.removal import InUse, unwanted_associations
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.transactions import Creation
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.audit import audited
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.limits import make_plan
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.moves import subtree_of
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.pricing import from_rates
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.repricing import reprice
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.request import parse_requests
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.shares import shares_in
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.status import budget_status
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.gres import parse_gres
from tests.unit.module_utils.slurm.test_budget_plan import DAY, NOTE, NOW, UNIT, cluster, plan

HOUR = 3600
YOUNG = NOTE._replace(amount=Fraction(10_000), since=NOW - 10 * HOUR, period="none", under=())


class CannedRunner:
    """A runner that prints the text given for each command, and nothing for the others."""

    def __init__(self, **outputs):
        self.outputs, self.asked = outputs, []

    def run(self, argv):
        self.asked.append(argv[0])
        if isinstance(self.outputs.get(argv[0]), Exception):
            raise self.outputs[argv[0]]
        return self.outputs.get(argv[0], "")

    def stream(self, argv, env):
        mark = next(word for word in argv if word.startswith("--delimiter=")).partition("=")[2]
        yield self.run(argv).replace("|", mark).encode()

    def attempt(self, argv):
        return Result(argv, 0, self.run(argv), "")


def job(start, end, qos="normal", ran=None):
    """Return the sacct line of a job with one CPU, which costs a dollar a minute."""
    elapsed = ran or (end or NOW) - start
    return f"7|a|p|{qos}|{start}|{end or 'Unknown'}|{elapsed}|billing=1,cpu=1,node=1|{start}|COMPLETED\n"


def status(state, note, runner):
    return budget_status(audited(SlurmClient(runner), state, {"a": note}), "a", note, set(), {}, 30)


@pytest.mark.parametrize(
    ("used", "outputs", "spent"),
    [
        (0, {"sacct": job(NOW - 5 * HOUR, NOW - 3 * HOUR)}, 120),
        (30, {"sacct": job(NOW - 12 * HOUR, NOW - 9 * HOUR)}, 60),
        (119, {"sacct": job(NOW - 5 * HOUR, NOW - 3 * HOUR)}, 119),
        (60, {"sacct": job(NOW - 5 * HOUR, NOW - 3 * HOUR, ran=HOUR)}, 60),
        (60, {"sacct": job(NOW - 5 * HOUR, NOW - 3 * HOUR, qos="half")}, 60),
        (55, {"sacct": job(NOW - HOUR, None), "squeue": "7\n"}, 55),
        (0, {"sacct": job(NOW - HOUR, None), "squeue": "7\n"}, 50),
        (0, {"sacct": job(NOW - HOUR, None)}, 0),
    ],
    ids=["wiped", "began before", "within 1%", "suspended", "UsageFactor", "running", "running, wiped", "runaway"],
)
def test_only_a_counter_below_the_jobs_is_corrected(used, outputs, spent):
    state = cluster(used, YOUNG, 10_000, qos={"half": {"usage_factor": "0.5"}})
    seen = status(state, YOUNG, CannedRunner(**outputs))
    assert (Fraction(seen["spent"]), seen["enforced"], seen["notes"]) == (spent, spent == used, [])
    assert seen["limit"]["used_minutes"] == used


def test_no_job_is_read_for_a_counter_that_agrees_with_the_sums():
    runner, note = CannedRunner(sreport="a||cpu|6000\n"), YOUNG._replace(since=NOW - 9 * DAY)
    assert status(cluster(100, note, 10_000), note, runner)["enforced"]
    assert runner.asked == ["sacctmgr", "sreport"]


def test_unreadable_job_records_give_a_warning():
    note = YOUNG._replace(minutes=40, spent=Fraction(40))
    seen = status(cluster(0, note, 10_000), note, CannedRunner(sacct=CommandError("Too wide of a date range")))
    assert seen["spent"] == "40.00"
    assert "could not be checked against the jobs' records. Too wide" in seen["notes"][0]


@pytest.mark.parametrize("settings", [{"PriorityUsageResetPeriod": "YEARLY"}, {"PriorityDecayHalfLife": "7-00:00:00"}])
def test_counter_that_slurm_resets_or_decays_is_trusted(settings):
    runner = CannedRunner(sacct=job(NOW - 5 * HOUR, NOW - 3 * HOUR))
    assert status(cluster(0, YOUNG, 10_000, **settings), YOUNG, runner)["spent"] == "0.00"


def test_run_just_after_midnight_carries_nothing_into_the_new_period():
    note = YOUNG._replace(since=NOW - 40 * DAY, period="monthly")
    state = cluster(500, note, 10_000, PriorityUsageResetPeriod="MONTHLY")
    state = state._replace(now=int(datetime(2025, 5, 1, 0, 2).timestamp()))
    assert plan(state, 10_000, price=120).changes[0].limits == {("a", "cpu"): 5000}


@pytest.mark.parametrize(
    ("parents", "created", "moved"),
    [
        ({"b": "a", "c": "b"}, {}, {}),
        ({"b": "a", "c": "a"}, {}, {}),
        ({"b": "a", "c": "root"}, {"c": Creation("root", NOW)}, {}),
        ({"b": "a", "c": "b"}, {"b": Creation("a", NOW), "c": Creation("b", NOW)}, {}),
        ({"b": "root", "c": "b"}, {}, {"b": 1}),
        ({"b": "root", "c": "a"}, {}, {"b": 1}),
        ({"b": "root", "c": "b", "x": "b"}, {}, {"b": 1, "x": -1}),
        ({"b": "a", "c": "b", "x": "c", "y": "x"}, {"x": Creation("root", NOW)}, {"x": -1}),
        ({"b": "a", "c": "b", "x": "c", "y": "x"}, {"y": Creation("x", NOW), "x": Creation("c", NOW)}, {}),
        ({"b": "a", "c": "b", "x": "root"}, {"x": Creation("a", NOW)}, {"x": 1}),
        ({"b": "a", "c": "b", "x": "root"}, {"x": Creation("a", NOW - 11 * HOUR)}, {}),
    ],
)
def test_root_of_each_moved_subtree_is_found(parents, created, moved):
    state = cluster()
    state = state._replace(database=state.database._replace(parents={"a": "root", **parents}))
    assert subtree_of(state, "a", YOUNG._replace(under=("b", "c")), created).moved == moved


def test_each_hour_of_a_job_has_the_price_of_its_day():
    changes = [{"from": "2025-05-12", "cpu_hour": 120}, {"from": "2025-05-13", "cpu_hour": 30}]
    rates = parse_rates({"cpu_hour": 60, "changes": [*changes, {"from": "2025-07-01", "cpu_hour": 1}]})
    pricing = from_rates(rates, {"p": set()}, UNIT, now=NOW)
    start = int(datetime(2025, 5, 11, 23).timestamp())
    slurm, note = SlurmClient(CannedRunner(sacct=job(start, start + 27 * HOUR))), YOUNG._replace(since=NOW - 9 * DAY)
    requests = parse_requests({"account": "a", "amount": 10_000, "padding": 1}, None)

    def set_budget(note):
        state = cluster(27 * 60, note, note.limit)
        return make_plan(state, requests, pricing, False, reprice(slurm, state, {"a": note}, pricing)).changes[0]

    change = set_budget(note)
    assert Fraction(change.result["spent"]) == 60 + 24 * 120 + 2 * 30
    assert change.limits == {("a", "cpu"): 27 * 60 + 7000 * 2}
    assert change.after.until == datetime(2025, 7, 1).timestamp()
    assert not set_budget(change.after).changed


@pytest.mark.parametrize(("entries", "stays"), [([], True), ([{"name": "a", "state": "absent"}], False)])
def test_purge_keeps_a_limit_whose_note_is_permanently_lost(entries, stays):
    database = cluster(limit=100).database
    unwanted = unwanted_associations(database, Declared(entries, None, True), InUse(set(), {}), database.parents)
    assert bool(unwanted[Key("a")]) == stays


@pytest.mark.parametrize(
    ("nodes", "weights", "error"),
    [
        (["gpu:a:4,shard:32"], "GRES/gpu=200000,GRES/shard=25000", "0"),
        (["gpu:a:4(S:0),shard:a:32(S:0)"], "GRES/gpu=200000,GRES/shard=25000", "0"),
        (["gpu:2,mps:200"], "GRES/gpu=200000,GRES/mps=2000", "0"),
        (["gpu:a:1,shard:3"], "GRES/gpu=200000,GRES/shard=66667", "0.000005"),
        (["gpu:a:1,shard:4", "gpu:b:1,shard:8"], "GRES/gpu=200000,GRES/shard=50000,GRES/shard:b=-25000", "0"),
        (["gpu:a:1,shard:4", "gpu:a:1,shard:8"], "GRES/gpu=200000,GRES/shard=50000", "1"),
        (["gpu:a:1,shard:4", "gpu:1,shard:8"], "GRES/gpu=200000,GRES/shard=50000", "1"),
    ],
)
def test_share_weighs_its_fraction_of_a_gpu_or_the_highest_with_a_warning(nodes, weights, error):
    kinds = [parse_gres(gres) for gres in nodes]
    types = {entry.type for kind in kinds for entry in kind if entry.name == "gpu"}
    shares = {share for kind in kinds for share in shares_in(kind)}
    pricing = from_rates(parse_rates({"cpu_hour": 1, "gpu_hour": 2}), {"p": types}, UNIT, {"p": shares})
    assert (pricing.weights(), pricing.rounding()["relative"]) == ({"p": f"CPU=100000,{weights}"}, error)
    assert len(pricing.warnings) == (error == "1")
