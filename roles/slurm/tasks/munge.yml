---
- name: Keep or make the primary's key
  hpcops.cluster._munge_key:
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
  when: not __slurm_cluster.get('slurm_munge_key') and __slurm_controller.munge_digest is none

- name: Read the primary's key
  ansible.builtin.slurp:
    src: /etc/munge/munge.key
  register: __slurm_key
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
  no_log: true
  when: not __slurm_cluster.get('slurm_munge_key') and not (ansible_check_mode and __slurm_controller.munge_digest is none)

- name: Install the key and start munge
  hpcops.cluster._munge_key:
    key: >-
      {{ lookup('ansible.builtin.unvault', __slurm_cluster.slurm_munge_key) | b64encode
         if __slurm_cluster.get('slurm_munge_key') else __slurm_key.content | default('') }}
    manage_services: "{{ slurm_manage_services }}"
