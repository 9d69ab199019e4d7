---
- name: Check names and ports
  ansible.builtin.import_tasks: check_network.yml

- name: Install packages
  ansible.builtin.include_tasks: install.yml
  when: slurm_manage_packages | bool and (__slurm_survey.uid is none or __slurm_survey.missing_commands | length > 0)

- name: Check that the controllers share their state
  ansible.builtin.include_tasks: check_state_dir.yml
  when:
    - groups['slurm_controller'] | length > 1 and 'slurm_controller' in group_names
    - slurm_manage_services | bool and not ansible_check_mode

- name: Install the munge key
  ansible.builtin.import_tasks: munge.yml
