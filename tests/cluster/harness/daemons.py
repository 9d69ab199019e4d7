"""Real Slurm in a sandbox: munge, MariaDB, slurmdbd, slurmctld and one slurmd for each node."""

from tests.cluster.harness.roots import slurm_root
from tests.cluster.harness.sandbox import Sandbox, wait_until

COMMANDS = [
    "sacct",
    "sacctmgr",
    "sbatch",
    "scancel",
    "scontrol",
    "sdiag",
    "sinfo",
    "squeue",
    "sreport",
    "srun",
    "sshare",
]

# What lets several slurmd share one machine and claim hardware that it lacks.
STAND_IN_SETTINGS = {
    "SlurmdParameters": "config_overrides",
    "SlurmdSpoolDir": "/var/spool/slurmd-%n",
    "SlurmdPidFile": "/run/slurmd-%n.pid",
    "SlurmdLogFile": "/var/log/slurm/slurmd-%n.log",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
    "JobAcctGatherType": "jobacct_gather/linux",
    "MpiDefault": "none",
    # Only a build for several slurmd lets one munged decode a step's credential twice.
    "CredType": "cred/none",
}
SETTINGS = {
    **STAND_IN_SETTINGS,
    "ClusterName": "lab",
    "SlurmctldHost": "head(127.0.0.1)",
    "SlurmUser": "slurm",
    "StateSaveLocation": "/var/lib/slurm/slurmctld",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=2",
    "DefMemPerCPU": 100,
    "GresTypes": "gpu",
    "ReturnToService": 2,
    "MailProg": "/bin/true",
}
ACCOUNTING = {
    "AccountingStorageType": "accounting_storage/slurmdbd",
    "AccountingStorageHost": "localhost",
    "AccountingStorageTRES": "gres/gpu,gres/gpu:a100,gres/gpu:h100",
}
# Each node's GPUs, as a type (which may be empty) and a count.
NODES = {"g01": ("a100", 4), "g02": ("h100", 2), "c01": None, "c02": None}
PARTITIONS = [
    "PartitionName=all Nodes=ALL Default=YES MaxTime=7-00:00:00",
    "PartitionName=gpu Nodes=g[01-02] MaxTime=7-00:00:00",
]
DATABASE = "slurm_acct_db"
# The sandboxes share /tmp, and a MariaDB that starts removes the temporary tables there, which crashes their owner.
MARIADBD = ("mariadbd", "--user=mysql", "--skip-networking", "--tmpdir=/run/mysqld")
_SLURMDBD_CONF = f"""\
DbdHost=localhost
SlurmUser=slurm
LogFile=/var/log/slurm/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=slurm
StorageLoc={DATABASE}
"""


class SlurmCluster(Sandbox):
    """`with SlurmCluster("24.11") as cluster: cluster.configure(); cluster.start()`."""

    def __init__(self, release, root=None):
        """`root` is a folder that was derived from the release's usual one."""
        super().__init__(root or slurm_root(release))
        self.release = release
        self.nodes = []
        self.pids = {}
        self.bin_dir = self.wrappers(COMMANDS)
        # 22.05 cannot disable the plugin, but its v1 touches nothing unless another plugin asks.
        self.cgroup_settings = {"CgroupPlugin": "cgroup/v1" if release == "22.05" else "disabled"}

    def host_vars(self, user="root"):
        """Inventory variables for a host whose modules run inside, as `user`, with Slurm on PATH."""
        return {
            "ansible_connection": "local",
            "ansible_python_interpreter": str(self.wrappers(["python3"], user) / "python3"),
            "ansible_remote_tmp": f"{self.work}/.ansible-{user}",
            "ansible_pipelining": True,
        }

    def configure(self, settings=None, nodes=NODES, lines=PARTITIONS, accounting=True):
        """Write the files. A setting of None drops a default; `lines` are added to slurm.conf as they are."""
        merged = {**SETTINGS, **(ACCOUNTING if accounting else {}), **(settings or {})}
        conf = [f"{key}={value}" for key, value in merged.items() if value is not None]
        gres = []
        for port, (name, gpus) in enumerate(nodes.items(), 17001):
            line = f"NodeName={name} NodeAddr=127.0.0.1 Port={port} Sockets=2 CoresPerSocket=4 RealMemory=16000"
            if gpus:
                kind, count = gpus
                line += f" Gres=gpu:{kind}:{count}".replace("::", ":")
                gres.append(f"NodeName={name} Name=gpu {kind and 'Type=' + kind} File=/dev/nvidia[0-{count - 1}]")
            conf.append(line)
        cgroup = [f"{key}={value}" for key, value in self.cgroup_settings.items()]
        for name, content in (("slurm", [*conf, *lines]), ("gres", gres), ("cgroup", cgroup)):
            (self.etc / f"{name}.conf").write_text("".join(f"{line}\n" for line in content))
        self.nodes = list(nodes)

    def start(self, nodes=None):
        """Start every daemon on the files in `etc`, and wait until the nodes are idle."""
        self.nodes = self.nodes if nodes is None else nodes
        self.run("install", "-d", "-o", "munge", "/run/munge")
        self.spawn("munged", "munged", "--foreground", "--force", user="munge")
        self._wait_for("munge", "-n")
        if "accounting_storage/slurmdbd" in (self.etc / "slurm.conf").read_text():
            self._start_database()
            self.start_daemon("slurmdbd")
        self.start_daemon("slurmctld")
        for node in self.nodes:
            self.start_daemon(node)
        if self.nodes:
            states = ("sinfo", "-h", "-o", "%T", "-n", ",".join(self.nodes))
            wait_until(lambda: set(self.run(*states).split()) == {"idle"}, self.logs)
        return self

    def start_daemon(self, name):
        """`slurmdbd`, `slurmctld`, or a node's name for its slurmd."""
        argv = [name, "-D"] if name in ("slurmdbd", "slurmctld") else ["slurmd", "-D", "-N", name]
        self.pids[name] = self.spawn(name, *argv, user="slurm" if name == "slurmdbd" else "root")
        if name == "slurmdbd":
            self._wait_for("sacctmgr", "-n", "show", "cluster")
        elif name == "slurmctld":
            self._wait_for("sh", "-c", "scontrol ping | grep -q UP")

    def stop_daemon(self, name):
        pid = self.pids.pop(name)
        # slurmdbd keeps no state of its own, and 24.11's may hang on its way out.
        self.run("kill", "-KILL" if name == "slurmdbd" else "-TERM", pid)
        wait_until(lambda: not self.is_running(pid), f"{name} to end")

    def sql(self, statements):
        return self.run("mariadb", "--batch", "--skip-column-names", DATABASE, stdin=statements)

    def edit_job_records(self, statements):
        """Run SQL that changes the records of real jobs, once slurmctld has sent everything about their start.

        Before 24.11, slurmctld sends new jobs to slurmdbd only every 5 seconds. A shorter job first gets an incomplete
        record from its end message. If that record is edited, the start message overwrites it or adds a second one.
        """
        incomplete = "SELECT id_job FROM lab_job_table WHERE tres_req = ''"
        wait_until(lambda: not self.sql(incomplete), "slurmctld to send the start of every job")
        self.sql(statements)

    def submit(self, *options, script="sleep 3600", user="root"):
        """Submit a batch job and return its id."""
        return self.run("sbatch", "--parsable", *options, f"--wrap={script}", user=user).strip()

    def job_state(self, job):
        return self.run("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").strip()

    def wait_for_job(self, job, state):
        wait_until(lambda: self.job_state(job) == state, lambda: f"job {job} to be {state}\n{self.logs()}")

    def logs(self):
        tails = {path.name: path.read_text(errors="replace")[-1500:] for path in sorted(self.log.glob("*.out"))}
        return "".join(f"\n--- {name}\n{tail}" for name, tail in tails.items())

    def _start_database(self):
        self.run("install", "-d", "-o", "mysql", "/run/mysqld")
        options = ["--innodb-flush-log-at-trx-commit=0", "--debug-no-sync", "--innodb-buffer-pool-size=1G"]
        self.spawn("mariadb", *MARIADBD, *options)
        self._wait_for("mariadb-admin", "ping")
        # On Debian 13, slurmdbd dies when it has to create the database itself.
        grant = f"GRANT ALL ON {DATABASE}.* TO slurm@localhost IDENTIFIED VIA unix_socket"
        self.run("mariadb", "-e", f"CREATE DATABASE {DATABASE}; {grant}")
        self.run("install", "-m", "600", "-o", "slurm", "/dev/null", "/etc/slurm/slurmdbd.conf")
        (self.etc / "slurmdbd.conf").write_text(_SLURMDBD_CONF + "PidFile=/var/log/slurm/slurmdbd.pid\n")

    def _wait_for(self, *argv):
        wait_until(lambda: self.attempt(*argv).returncode == 0, lambda: f"{argv}{self.logs()}")
