---
argument_specs:
  main:
    short_description: Check with short jobs that Slurm allocates and records GPUs correctly
    version_added: 0.1.0
    author: The hpcops.cluster maintainers
    description:
      - Runs M(hpcops.cluster.slurm_verify) on the host, prints its table and fails on a mismatch.
      - The module's result is left in C(verify_result).
    options:
      verify_partition:
        description: Where to run. Empty means the default partition, or the first with GPUs if that has none.
        type: str
        default: ""
      verify_account:
        description: The account to charge. Empty means the user's default.
        type: str
        default: ""
      verify_qos:
        description: The QOS to run in. Empty means the default.
        type: str
        default: ""
      verify_reservation:
        description: The reservation to run in, if any.
        type: str
        default: ""
      verify_user:
        description: The user to become for the jobs. Empty means the user that Ansible connects as.
        type: str
        default: ""
      verify_sbatch_options:
        description: More options for every job, such as V(--mem=1G), where a site demands them.
        type: list
        elements: str
        default: []
      verify_queue_timeout:
        description: Seconds for all jobs to start. A case whose job has not started by then is reported as not run.
        type: int
        default: 600
      verify_accounting_timeout:
        description: Seconds to wait for the ended jobs to reach slurmdbd.
        type: int
        default: 120
      slurm_bin_dir:
        description: The folder that holds Slurm's commands, where they are not on E(PATH).
        type: path
      slurm_cluster_name:
        description: Distinguishes the clusters of one inventory, so that C(verify.yml) tests each cluster once.
        type: raw
