---
- name: Say what would be installed
  ansible.builtin.debug:
    msg: "The user slurm, with the id {{ __slurm_plan.uid }}, and: {{ __slurm_survey.missing_packages | join(', ') }}"
  changed_when: true
  when: ansible_check_mode

# Before the packages, which would pick an id of their own.
- name: Create the user slurm
  when: __slurm_survey.uid is none and not ansible_check_mode
  block:
    - name: Create its group
      ansible.builtin.group:
        name: slurm
        gid: "{{ __slurm_plan.uid }}"
        system: true

    - name: Create the user
      ansible.builtin.user:
        name: slurm
        uid: "{{ __slurm_plan.uid }}"
        group: slurm
        system: true
        home: /nonexistent
        create_home: false
        shell: /usr/sbin/nologin

- name: Install with the system's package manager
  ansible.builtin.include_tasks: "install_{{ __slurm_survey.family | lower }}.yml"
  when: __slurm_survey.missing_packages | length > 0 and not ansible_check_mode
