---
- name: Add the repository to dnf
  ansible.builtin.yum_repository:
    name: "{{ slurm_repository.name }}"
    description: Slurm
    baseurl: "{{ slurm_repository.baseurl }}"
    gpgcheck: "{{ slurm_repository.gpgcheck | default(true) }}"
    gpgkey: "{{ slurm_repository.gpgkey | default(omit) }}"
    # Disabled, so that a routine system update does not upgrade Slurm.
    enabled: false
  when: inventory_hostname in __slurm_step.hosts
