---
verify_partition: ""
verify_account: ""
verify_qos: ""
verify_reservation: ""
verify_user: ""
verify_sbatch_options: []
verify_queue_timeout: 600
verify_accounting_timeout: 120
