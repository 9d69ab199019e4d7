---
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slurm_cluster_name: demo
    slurm_bin_dir: "{{ inventory_dir }}/../../../../tests/mocks/slurm/bin"
    slurm_enforce_limits: true
    slurm_config: {PriorityDecayHalfLife: 0, PriorityUsageResetPeriod: NONE}
    slurm_rates:
      currency: USD
      cpu_hour: 0.02
      gpu_types: {a100: 1.10, h100: 2.60}
    slurm_accounts:
      - {name: ai}
      - {name: biology, parent: science, users: [bio1, bio2, bio3]}
      - {name: climate, parent: science, users: [clim1]}
      - {name: language, parent: ai, users: [lang1, lang2, lang3]}
      - {name: physics, parent: science, users: [phys1, phys2]}
      - {name: science}
      - {name: teaching, users: [class1]}
      - {name: vision, parent: ai, users: [vis1, vis2]}

slurm_controller:
  hosts:
    head:
