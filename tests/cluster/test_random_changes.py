"""Random changes of a busy real cluster: what the collection says of each, beside what applying it really does.

HPCOPS_RANDOM_CHANGES is how many to make on each release, and HPCOPS_RANDOM_SEED picks them. `-rP` shows the counts.
"""

import json
import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.harness.daemons import ACCOUNTING, SETTINGS, SlurmCluster
from tests.cluster.harness.inside import copy_code_into
from tests.cluster.harness.random_changes import first_shape

COUNT = int(os.environ.get("HPCOPS_RANDOM_CHANGES", "4"))
SEED = os.environ.get("HPCOPS_RANDOM_SEED", "1")
# A cluster gets this many in a row, before it is worn down. They mostly wait, so several run side by side.
IN_A_ROW, SIDE_BY_SIDE = 20, 10
# The refusals that do not come from the rehearsal.
OWN_RULES = {
    "SelectType": r"SelectType would change",
    "GRES": r"a change of its CPUs or GRES",
    "enforcement": r"Enforcement would be turned on",
    "preemption": r"lets the jobs that wait in the partition .* preempt",
    "licence": r"The licence \w+ would go",
    "unproven setting": r"That is not proven safe",
    "limit on minutes": r"would end the jobs? .* before the time limit",
}
HARMLESS_REFUSED = "harmless, refused"
# A limit of 0 on the number of jobs is meant to hold them.
HOLDING = r"(Grp|Max)Jobs"
WRONG = "DISAGREEMENT"


def make_changes(release, seed, count, record):
    settings = {**SETTINGS, **ACCOUNTING}
    with SlurmCluster(release) as cluster:
        cluster.configure()
        for name, text in first_shape(settings).files().items():
            (cluster.etc / name).write_text(text)
        cluster.start(nodes=[])
        copy_code_into(cluster)
        argv = ["python3", "-m", "tests.cluster.harness.changing", seed, count, json.dumps(settings), record]
        cluster.run("setsid", "--wait", *argv, timeout=None)
    return [json.loads(line) for line in record.read_text().splitlines()]


def findings(result):
    """Each way in which the verdict was not exactly what happened, as its kind and the particulars."""
    if bool(result["predicted_failure"]) != bool(result["failure"]) or result["skipped"] or result["unseen"]:
        yield WRONG, {key: result[key] for key in ("predicted_failure", "failure", "skipped", "unseen")}
    if result["reopened"]:
        yield WRONG, "the partition that was closed by hand is open"
    if result["failure"]:
        yield "refused, and slurmctld does not start" if result["refusal"] else WRONG, result["predicted_failure"]
    else:
        yield from _of_the_losses(result)


def _of_the_losses(result):
    # The second review, just before the change goes live, is what covers a job that starts after the first.
    lost, predicted = (set(result[key]).difference(result["started_meanwhile"]) for key in ("lost", "predicted"))
    refusal = result["refusal"]
    rules = ", ".join(name for name, pattern in OWN_RULES.items() if re.search(pattern, refusal))
    preempted = lost & {f"job {job}" for job in re.findall(r"preempted JobId=(\w+)", "\n".join(result["log"]))}
    orphans = {name for name in lost if result["lost"][name].endswith("CANCELLED (DependencyNeverSatisfied)")}
    # It is the scheduler that ends these, and a rehearsal has none.
    later = preempted | (orphans if orphans != lost else set())
    # Draining a node is the way to remove it.
    harm = lost - {f"drain {name}" for name in result["removed_nodes"]} | _later_harm(result)

    if predicted - lost:
        yield WRONG, f"predicted, and not lost: {sorted(predicted - lost)}"
    if unseen := sorted(preempted - predicted):
        yield "lost, caught by a rule" if "preemption" in rules else "limit: preempted, and no rule says so", unseen
    if unseen := sorted(later - preempted - predicted):
        yield "limit: cancelled, since the job that it depends on is lost", unseen
    if unseen := {name: result["lost"][name] for name in lost - predicted - later}:
        is_caught = "GRES" in rules and all(re.search(r"gpu, \w+ on ", fate) for fate in unseen.values())
        yield "lost, caught by a rule" if is_caught else WRONG, f"lost, and not predicted: {unseen}"
    if harm and not refusal:
        yield WRONG, "not refused"
    if refusal and not harm and set(result["lost"]).isdisjoint(result["started_meanwhile"]):
        yield (HARMLESS_REFUSED, rules) if rules and "A rehearsal" not in refusal else (WRONG, refusal)
    yield from _of_the_queue(result, rules)
    yield from _of_the_confirmation(result, {name for name in lost - later if not name.startswith("drain")})


def _later_harm(result):
    """What goes wrong after the change. A job's minutes would take hours to run out, so those are calculated."""
    harm = {f"step {name}" for name in result["failed_steps"]}
    harm |= {f"pending {name}" for name, reason in result["stranded"].items() if not re.search(HOLDING, reason)}
    needed = {"licensed": "matlab", "held-licensed": "ansys"}
    harm |= {f"licence {name}" for name, kind in result["kinds"].items() if needed.get(kind) in result["licences_gone"]}
    # The shortest job has 45 minutes. A longer or a wider job needs more than 100 CPU minutes.
    return harm | ({"minutes"} if "MaxTRESMinsPerJob=cpu=100 " in result["refusal"] else set())


def _of_the_queue(result, rules):
    predicted, stranded = result["predicted_stranded"], result["stranded"]
    if predicted is None:
        yield WRONG, "the scheduler could not be asked"
    # A job that is lost cannot be tried afterwards.
    lost = {name.removeprefix("job ").partition("_")[0] for name in result["lost"]}
    if wrongly := {name: reason for name, reason in dict(predicted or {}).items() if name not in {*stranded, *lost}}:
        is_stale_type = "gpu_type" in result["change"] and all(result["kinds"][name] == "typed-gpu" for name in wrongly)
        kind = "limit: Slurm starts a job on a GPU type that the node no longer has" if is_stale_type else WRONG
        yield kind, f"predicted never to start, and started: {wrongly}"
    if missed := {name: reason for name, reason in stranded.items() if name not in (predicted or ())}:
        is_caught = "licence" in rules and all(reason == "Licenses" for reason in missed.values())
        yield "stranded, caught by a rule" if is_caught else WRONG, f"never started, and not predicted: {missed}"


def _of_the_confirmation(result, expected):
    """It puts drains back, and takes what is preempted or cancelled for Slurm's or a user's doing."""
    confirmed = set(result["confirmation"])
    if confirmed - set(result["lost"]):
        yield WRONG, f"confirmed as lost, and not lost: {sorted(confirmed - set(result['lost']))}"
    if missed := {name: result["lost"][name] for name in expected - confirmed}:
        are_requeued = all(": PENDING" in fate for fate in missed.values())
        kind = (
            "limit: the confirmation takes a requeue for preemption" if are_requeued and result["preempts"] else WRONG
        )
        yield kind, f"lost, and not confirmed as lost: {missed}"


def test_rehearsal_predicts_what_a_change_does(release, tmp_path):
    rows = [
        (release, f"{SEED}-{first}", min(IN_A_ROW, COUNT - first), tmp_path / f"{first}.json")
        for first in range(0, COUNT, IN_A_ROW)
    ]
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        results = [result for row in pool.map(lambda row: make_changes(*row), rows) for result in row]

    by_kind = defaultdict(list)
    for result in results:
        for kind, particulars in findings(result):
            by_kind[kind].append(f"{result['name']} {result['change']} ({result['action']}): {particulars}")
    harmful = sum(bool(result["lost"] or result["failure"] or _later_harm(result)) for result in results)
    counts = {
        key: sum(bool(result[key]) for result in results) for key in ("lost", "stranded", "failed_steps", "refusal")
    }
    print(f"Slurm {release}: {len(results)} changes, {harmful} harmful, {counts}. Records: {tmp_path}")
    for kind, lines in sorted(by_kind.items()):
        print(f"{kind} ({len(lines)})", *lines, sep="\n  ")

    assert by_kind[WRONG] == []
    assert len(results) == COUNT
    assert 0 < harmful < COUNT, "these changes show only one side; make more of them"
    assert len(by_kind[HARMLESS_REFUSED]) <= max(1, 0.02 * (COUNT - harmful))
