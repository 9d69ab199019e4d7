---
# From the project's root:
#   ansible-galaxy collection build
#   ansible-builder build --file awx/execution-environment.yml --context out/ee --tag IMAGE
version: 3
images:
  base_image:
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    # Nodes with only Python 3.6, as on EL8 and SLES 15, need ansible-core==2.16.* here.
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: collection/hpcops-cluster-0.3.0.tar.gz
        type: file
  system:
    - git-core
    - openssh-clients
additional_build_files:
  - src: ../hpcops-cluster-0.3.0.tar.gz
    dest: collection
