---
# A GPU cluster that was recorded once. Its hardware is declared, and its Slurm commands replay the recording.
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

    slurm_cluster_name: demo
    slurm_version: "24.11"
    slurm_manage_packages: false
    slurm_manage_services: false
    slurm_config_dir: "{{ demo_out }}"
    slurm_bin_dir: "{{ demo_root }}/tests/mocks/slurm/bin"
    slurm_partitions:
      - {name: cpu, groups: [cpu], Default: true, MaxTime: "14-00:00:00"}
      - {name: gpu, groups: [a100, h100], MaxTime: "14-00:00:00"}
    slurm_rates:
      currency: USD
      cpu_hour: 0.02
      gpu_types: {a100: 1.10, h100: 2.20}
      changes:
        # Twelve days ago, so that it is always within the report's period. Yours would be a date such as 2025-03-01.
        - from: "{{ '%Y-%m-%d' | strftime(now().timestamp() - 12 * 86400) }}"
          gpu_types: {h100: 2.60}

    report_dir: "{{ demo_out }}"
    report_title: Cluster report (a recorded demo)
    report_since: now-14days
    report_statements: true

    demo_root: "{{ (inventory_dir ~ '/../..') | realpath }}"
    demo_out: "{{ demo_root }}/out"

slurm_controller:
  hosts:
    head:

slurm_compute:
  children:
    cpu:
      hosts:
        cpu[01:18]:
      vars:
        slurm_hardware: {sockets: 2, cores_per_socket: 64, threads_per_core: 1, memory_mb: 515000}
    a100:
      hosts:
        gpu[01:12]:
      vars:
        slurm_hardware:
          sockets: 2
          cores_per_socket: 32
          threads_per_core: 1
          memory_mb: 515000
          gres: [{name: gpu, type: a100, count: 4, file: "/dev/nvidia[0-3]"}]
    h100:
      hosts:
        gpu[13:18]:
      vars:
        slurm_hardware:
          sockets: 2
          cores_per_socket: 48
          threads_per_core: 1
          memory_mb: 2063000
          gres: [{name: gpu, type: h100, count: 8, file: "/dev/nvidia[0-7]"}]
