---
- name: Create the group slurm
  ansible.builtin.group:
    name: slurm
    gid: "{{ __slurm_step.options.uid }}"
    system: true
  when: inventory_hostname in __slurm_step.hosts

- name: Create the user slurm
  ansible.builtin.user:
    name: slurm
    uid: "{{ __slurm_step.options.uid }}"
    group: slurm
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  when: inventory_hostname in __slurm_step.hosts
