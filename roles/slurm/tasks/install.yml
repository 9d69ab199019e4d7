---
- name: Say what would be installed
  ansible.builtin.debug:
    msg: "The user slurm, with the id {{ __slurm_plan.uid }}, and: {{ __slurm_packages | join(', ') }}"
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
  when: __slurm_packages | length > 0 and not ansible_check_mode
  block:
    - name: Add the repository to dnf
      ansible.builtin.yum_repository:
        name: "{{ slurm_repository.name }}"
        description: Slurm
        baseurl: "{{ slurm_repository.baseurl }}"
        gpgcheck: "{{ slurm_repository.gpgcheck | default(true) }}"
        gpgkey: "{{ slurm_repository.gpgkey | default(omit) }}"
        # So that no routine update of the system upgrades Slurm.
        enabled: false
      when: __slurm_survey.family == 'RedHat' and slurm_repository.baseurl | default('') | length > 0

    - name: Install the missing packages, and start no daemon
      hpcops.cluster._slurm_packages:
        family: "{{ __slurm_survey.family }}"
        commands: "{{ __slurm_survey.missing_commands }}"
        packages: "{{ __slurm_packages }}"
        repository: "{{ slurm_repository | default(omit, true) }}"
        config_dir: "{{ slurm_config_dir }}"
