---
# Where the test jobs run. Empty means Slurm's default, or the first partition with GPUs if the default has none.
verify_partition: ""
verify_account: ""
verify_qos: ""
verify_reservation: ""

# The user to become for the jobs. Empty means the user that Ansible connects as.
verify_user: ""
# More options for every job, such as --mem=1G.
verify_sbatch_options: []

# Seconds for all jobs to start, and for their records to reach slurmdbd.
verify_queue_timeout: 600
verify_accounting_timeout: 120

# slurm_bin_dir: /opt/slurm/bin  # where Slurm's commands are not on PATH
# slurm_cluster_name: lab  # verify.yml tests each cluster once
