"""Keeps the cluster of `busy_cluster` supplied with jobs, drains and reservations of every kind."""

import contextlib
import os
import signal

from tests.cluster.harness.busy_cluster import STARTED, STEPPING, USERS, job_processes, look, run, settled_look

# The job runs its first step once something is written to its pipe.
_STEP = """
p=step-$SLURM_JOB_ID; mkfifo $p
(read _ < $p; said=$(timeout 40 srun --overcommit --ntasks-per-node=3 true 2>&1); echo $said status $? > $p.status) &
"""
_BY_HAND = {"DRAIN": "bad fan", "DOWN": "no power"}


def add_users():
    for user in USERS:
        run("useradd", "--user-group", user)


class Workload:
    """Most of the kinds of jobs, drains and reservations below; the seed says which."""

    def __init__(self, chance):
        self.chance = chance
        self.wanted = {}

    def refill(self, shape):
        """What Slurm turns down on this shape is left out."""
        now = look()
        self._clear_up(now)
        self._mark_nodes(now)
        self._reserve(shape, now)
        if "closed" in now.partitions and "State" not in shape.partitions["closed"].keys:
            run("scontrol", "update", "PartitionName=closed", "State=DOWN")
        # sbatch would wait for room.
        if not shape.has_full_queue:
            self._submit(shape, now)
        now = settled_look()
        running = [name for name, job in now.jobs.items() if (job.kind, job.state) == ("suspended", "RUNNING")]
        if running:
            run("scontrol", "suspend", *running, check=False)

    def _wants(self, kind):
        return self.wanted.setdefault(kind, self.chance.random() < 0.75)

    def _clear_up(self, now):
        own = {job.pid for job in now.jobs.values() if job.state in STARTED}
        for pid in set(job_processes().values()) - own:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for name, job in list(now.jobs.items()):
            is_stuck = job.restarts != "0" or job.reason in ("BadConstraints", "DependencyNeverSatisfied")
            if job.is_alive and (is_stuck or (job.state in STARTED and not job.pid)):
                run("scancel", name)
                del now.jobs[name]
        for name in now.drains:
            if now.nodes[name][1] not in _BY_HAND.values():
                run("scontrol", "update", f"NodeName={name}", "State=RESUME", check=False)

    def _mark_nodes(self, now):
        busy = {node for job in now.jobs.values() if job.state in STARTED for node in job.nodes}
        for state, reason in _BY_HAND.items():
            free = sorted(set(now.nodes) - now.drains - (busy if state == "DOWN" else set()))
            if free and self._wants(state) and all(now.nodes[name][1] != reason for name in now.drains):
                name = self.chance.choice(free)
                run("scontrol", "update", f"NodeName={name}", f"State={state}", f"Reason={reason}")
                now.nodes[name] = state, reason

    def _reserve(self, shape, now):
        nodes, partition = self.chance.sample(list(shape.nodes), 2), self.chance.choice(list(shape.partitions))
        kinds = {
            "nodes": f"StartTime=now+10days Users=ann Nodes={','.join(nodes)}",
            "count": f"StartTime=now+20days Accounts=physics NodeCnt=1 PartitionName={partition}",
            "partition": f"StartTime=now+30days Users=root Nodes=ALL PartitionName={partition} Flags=PART_NODES",
            "guests": f"StartTime=now+15days Accounts=guests Nodes={nodes[1]}",
            "licences": "StartTime=now+40days Users=bob Licenses=ansys:2 Flags=LICENSE_ONLY",
            "active": f"StartTime=now Users=ann,bob Nodes={nodes[0]} Flags=IGNORE_JOBS",
        }
        for name, words in kinds.items():
            if self._wants(name) and name not in now.reservations:
                run("scontrol", "create", f"ReservationName={name}", "Duration=2-0", *words.split(), check=False)

    def _submit(self, shape, now):
        chance, alive = self.chance, {job.kind: name for name, job in now.jobs.items() if job.is_alive}
        default = next(iter(shape.partitions))
        usable = [node for node in shape.partitions[default].nodes if node not in now.drains] or list(shape.nodes)
        gpu_type = chance.choice([node.gpu_type for node in shape.nodes.values() if node.gpus] or ["a100"])
        kinds = {
            "plain": "",
            "pinned": f"--no-requeue -w {chance.choice(usable)}",
            "suspended": "--requeue",
            "two-nodes": "-N2",
            "no-kill": "-N2 --no-kill --no-requeue",
            "excluding": f"-x {chance.choice(list(shape.nodes))}",
            "memory": "--mem=6000 -c2",
            "gpu": "-p gpu --gres=gpu:1 --no-requeue",
            "typed-gpu": f"--gres=gpu:{gpu_type}:2",
            "licensed": "-L matlab:2",
            "array": "--array=1-6%1",
            "reserved": "--reservation=active",
            "either": f"-p {','.join(chance.sample(list(shape.partitions), 2))}",
            "held": "--hold",
            "held-array": "--hold --array=900-903",
            "held-pinned": f"--hold -w {chance.choice(usable)}",
            "held-excluding": f"--hold -x {chance.choice(list(shape.nodes))}",
            "held-licensed": "--hold -L ansys:2",
            "held-gpus": "--hold --gpus=3",
            "later-either": f"--begin=now+1day -p {','.join(chance.sample(list(shape.partitions), 2))}",
            "later-feature": "--begin=now+1day -C bigmem",
            "later-reserved": "--reservation=nodes",
            "closed": "-p closed",
            "dependent": "--dependency=afterok:{pinned}",
            "urgent": "-p urgent --exclusive -w c1",
        }
        kinds = {kind: options for kind, options in kinds.items() if self._wants(kind)}
        if chance.random() < 0.08:
            run("scontrol", "create", "PartitionName=by-hand", f"Nodes={usable[0]}", check=False)
            kinds["by-hand"] = f"-p by-hand {chance.choice(['--hold', ''])}"
        for kind, options in kinds.items():
            user = "ann" if "reserv" in options else chance.choice(USERS)
            user = "bob" if user == "cy" and shape.settings.get("AccountingStorageEnforce") else user
            minutes, qos = chance.choice(["45", "240", "600"]), chance.choice(["normal", "normal", "long", "high"])
            if kind not in alive and ("{" not in options or "pinned" in alive):
                words = [
                    "-J",
                    kind,
                    "-p",
                    default,
                    "-t",
                    minutes,
                    "-q",
                    qos,
                    "-o",
                    "/dev/null",
                    *options.format(**alive).split(),
                ]
                script = f"--wrap={_STEP if kind in STEPPING else ''}exec sleep 9999 $SLURM_JOB_ID"
                if job := run("sbatch", "--parsable", *words, script, user=user, check=False).strip():
                    alive[kind] = job
