---
- name: Read the primary controller's munge key
  ansible.builtin.slurp:
    src: /etc/munge/munge.key
  register: __slurm_key
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
  no_log: true
  when: __slurm_step.options.from_primary

- name: Install the munge key and start munge
  hpcops.cluster._munge_key:
    host: "{{ __slurm_survey.host }}"
    key: "{{ __slurm_key.content | default('') }}"
    key_file: "{{ __slurm_step.options.key_file }}"
    start: "{{ __slurm_survey.host.manage_services }}"
  when: inventory_hostname in __slurm_step.hosts
