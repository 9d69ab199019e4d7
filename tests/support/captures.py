"""Slurm's output for cases that no capture holds, in the layout of the captures."""

import random
import shlex

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.jobs import FIELDS


def node_line(name, state="IDLE", gres="(null)", used="gpu:0", allocated=0, partitions="all", tail=""):
    return (
        f"NodeName={name} Arch=x86_64 CoresPerSocket=32  CPUAlloc={allocated} CPUEfctv=64 CPUTot=64 CPULoad=1.86 "
        f"AvailableFeatures=(null) ActiveFeatures=(null) Gres={gres} GresDrain=N/A GresUsed={used} NodeAddr={name} "
        f"NodeHostName={name} Version=24.11.5 OS=Linux 6.1.0 #1 SMP  RealMemory=512000 AllocMem=0 FreeMem=22969 "
        f"Sockets=2 Boards=1 State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A "
        f"Partitions={partitions}  BootTime=1798225150 SlurmdStartTime=1798226067 LastBusyTime=1798226067 "
        f"CfgTRES=cpu=64,mem=500G,billing=64 AllocTRES=cpu={allocated} CurrentWatts=0 AveWatts=0{tail}\n"
    )


def job_line(mark, **fields):
    values = {
        "JobArrayID": "7",
        "JobID": "7",
        "UserName": "bin",
        "Account": "biology",
        "Partition": "all",
        "QOS": "normal",
        "State": "RUNNING",
        "Reason": "None",
        "NodeList": "g01",
        "BatchHost": "g01",
        "tres-alloc": "cpu=1,mem=100M,node=1",
        "StartTime": "1798226069",
        "TimeUsed": "0:03",
        "TimeLimit": "UNLIMITED",
        "Name": "wrap",
        "Command": "(null)",
        "WorkDir": "/w",
        "STDOUT": "slurm-%j.out",
        **dict.fromkeys(("SubmitTime", "EligibleTime"), "1798226000"),
        **dict.fromkeys(("PriorityLong", "NumTasks", "MinCpus"), "1"),
        **dict.fromkeys(("Dependency", "Licenses", "Reservation"), "(null)"),
        "ReqNodes": "",
        **dict.fromkeys(("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task"), "N/A"),
        **fields,
    }
    return "".join(f"{values[field]}{mark}" for field in FIELDS) + "\n"


def stand_in_slurm(folder, nodes, jobs, partitions=("all",), hostlist="(null)"):
    """Commands for a cluster without slurmdbd. `nodes` are node lines; `jobs` are the fields of job lines."""
    folder.mkdir()
    outputs = {
        "config": "ClusterName = big\nSlurmctldHost[0] = head\nSLURM_VERSION = 24.11.5\n",
        "nodes": "".join(nodes),
        "reservations": "No reservations in the system\n",
        "licenses": "No licenses configured in Slurm.\n",
        "jobs": "".join(job_line("@MARK@", **fields) for fields in jobs),
        "partitions": "".join(
            f"PartitionName={name} Default=NO Hidden=NO MaxTime=7-00:00:00 Nodes={hostlist} State=UP "
            "TotalCPUs=0 TotalNodes=0\n"
            for name in partitions
        ),
    }
    for name, text in outputs.items():
        (folder / name).write_text(text)
    here = shlex.quote(str(folder))
    scripts = {
        "scontrol": f'for last; do :; done; cat {here}/"$last"',
        "squeue": f'sed "s/@MARK@/${{3##*:}}/g" {here}/jobs',
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


def large_cluster(folder, suffix="", padding=""):
    return stand_in_slurm(folder, *large_cluster_lines(suffix, padding), ("cpu", "gpu", "viz"))


def large_cluster_lines(suffix="", padding=""):
    """10,000 busy nodes, 2,000 running jobs and 20,000 pending. `suffix` ends each node's name."""
    chance = random.Random(3)
    nodes = []
    for family, size, gres in (("cpu", 8000, None), ("gpu", 1600, "h100"), ("viz", 400, "l40s")):
        for number in range(1, size + 1):
            if number % 40 == 1:
                usual = chance.choices(["ALLOCATED", "MIXED", "IDLE", "IDLE+POWERED_DOWN"], [14, 5, 2, 0.5])[0]
            state = chance.choices([usual, "MIXED", "IDLE", "IDLE+DRAIN", "DOWN"], [85, 8, 5, 1.4, 0.5])[0]
            state = "DOWN+NOT_RESPONDING" if 3201 <= number <= 3264 else state
            reason = "Not responding" if "NOT_" in state else chance.choice(["NHC: disk full", "DIMM", "IB link down"])
            used = {"ALLOCATED": 8, "MIXED": chance.randint(1, 7)}.get(state, 0)
            gpus = {"gres": f"gpu:{gres}:8", "used": f"gpu:{gres}:{used}"} if gres else {}
            tail = f" Reason={reason}{padding} [root@1798000000]" if "DRAIN" in state or state[:4] == "DOWN" else ""
            nodes.append(
                node_line(
                    f"{family}{number:04}{suffix}", state, allocated=8 * used, partitions=family, tail=tail, **gpus
                )
            )
    jobs = [
        {
            "JobArrayID": number,
            "JobID": number,
            "UserName": f"user{chance.randrange(400)}",
            "Name": f"run-{number}{padding}",
            "State": "RUNNING" if number <= 2000 else "PENDING",
            "Reason": chance.choices(["Priority", "Resources", "Dependency", "QOSMaxGRESPerUser"], [9, 1, 3, 2])[0],
            "PriorityLong": chance.randrange(100_000),
            "SubmitTime": 1749000000 + 40 * number,
            "TimeUsed": f"{chance.randrange(5)}-{chance.randrange(24):02}:00:00",
            "tres-alloc": f"cpu=64,mem=100G,node=1,gres/gpu={chance.choice([0, 0, 4, 8])}",
        }
        for number in range(1, 22001)
    ]
    return nodes, jobs
