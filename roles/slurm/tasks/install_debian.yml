---
- name: Install the missing packages, and start no daemon
  ansible.builtin.apt:
    name: "{{ __slurm_survey.missing_packages }}"
    update_cache: true
    install_recommends: false
    policy_rc_d: 101
