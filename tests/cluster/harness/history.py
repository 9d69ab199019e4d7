"""Writing jobs of the past into a test cluster's accounting database."""

from types import SimpleNamespace

STATES = {"COMPLETED": 3, "FAILED": 5, "TIMEOUT": 6, "OUT_OF_MEMORY": 11}
BATCH_STEP = -5


class History:
    """Each row is given as SQL expressions, so one call can write one job or, from a sequence table, a million."""

    def __init__(self, cluster):
        self.cluster = cluster
        rows = cluster.sql("SELECT id, IF(name = '', type, CONCAT(type, '/', name)) FROM tres_table")
        self.tres_ids = {name: number for number, name in map(str.split, rows.splitlines())}

    @classmethod
    def on_site(cls, site):
        """For whole hosts whose database is on the controller."""

        def sql(text):
            return site.slurm("mariadb", "-N", "slurm_acct_db", stdin=text)

        return cls(SimpleNamespace(run=site.slurm, sql=sql))

    def tres(self, text):
        """`cpu=2,gres/gpu=1` as the database stores it, quoted."""
        pairs = (item.split("=") for item in text.split(",") if item)
        return repr(",".join(f"{self.tres_ids[name]}={count}" for name, count in pairs))

    def add_jobs(self, *, job, start, end, tres, association, source="", waited=0, **others):
        """`others` are columns of the job table."""
        zero = ["id_resv", "id_wckey", "id_user", "id_group", "het_job_id", "state_reason_prev", "priority"]
        usual = {
            **dict.fromkeys(zero, 0),
            **dict.fromkeys(["cpus_req", "nodes_alloc", "id_qos"], 1),
            **dict.fromkeys(["time_submit", "time_eligible"], f"{start} - ({waited})"),
            "state": STATES["COMPLETED"],
            "partition": "'all'",
        }
        self._insert(
            "lab_job_table",
            source,
            **usual | others,
            time_start=start,
            job_db_inx=job,
            id_job=job,
            id_assoc=association,
            job_name="'past'",
            nodelist="'g01'",
            het_job_offset=0xFFFFFFFE,
            time_end=end,
            tres_alloc=tres,
            tres_req=tres,
        )

    def add_steps(self, *, job, step, start, end, tres, usage="''", source="", **others):
        self._insert(
            "lab_step_table",
            source,
            **others,
            **dict.fromkeys(["nodes_alloc", "task_cnt"], 1),
            **dict.fromkeys(["tres_usage_in_ave", "tres_usage_in_max", "tres_usage_in_tot"], usage),
            job_db_inx=job,
            id_step=step,
            nodelist="'g01'",
            state=STATES["COMPLETED"],
            step_name="'step'",
            time_start=start,
            time_end=end,
            tres_alloc=tres,
        )

    def association(self, account, user):
        return int(self.cluster.sql(f"SELECT id_assoc FROM lab_assoc_table WHERE acct='{account}' AND user='{user}'"))

    def _insert(self, table, source, **columns):
        names, values = ", ".join(f"`{name}`" for name in columns), ", ".join(map(str, columns.values()))
        self.cluster.sql(f"INSERT INTO {table} ({names}) SELECT {values} {source and 'FROM ' + source}")
