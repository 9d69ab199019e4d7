---
- name: Add the repository
  ansible.builtin.yum_repository:
    name: "{{ slurm_repository.name }}"
    description: Slurm
    baseurl: "{{ slurm_repository.baseurl }}"
    gpgcheck: "{{ slurm_repository.gpgcheck | default(true) }}"
    gpgkey: "{{ slurm_repository.gpgkey | default(omit) }}"
    # So that no routine update of the system upgrades Slurm.
    enabled: false
  when: slurm_repository.baseurl is defined

- name: Install the missing packages
  ansible.builtin.dnf:
    name: "{{ __slurm_survey.missing_packages }}"
    enablerepo: "{{ slurm_repository.name | default(omit) }}"

- name: Remove the example files that came with them
  ansible.builtin.file:
    path: "{{ slurm_config_dir }}/{{ item }}"
    state: absent
  loop: "{{ ['slurm.conf', 'cgroup.conf', 'slurmdbd.conf'] | difference(__slurm_survey.files) }}"
