"""Slurm's output for cases that no capture holds, in the layout of the captures."""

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
        **fields,
    }
    return "".join(f"{values[field]}{mark}" for field in FIELDS) + "\n"
