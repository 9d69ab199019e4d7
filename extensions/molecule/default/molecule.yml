---
# The demo's cluster, against the mocks that replay its recording.
prerun: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_PIPELINING: "true"
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/examples/demo/inventory.yml
        - --limit=head,cpu01,gpu01,gpu13
        - '--extra-vars={"demo_out": "${MOLECULE_EPHEMERAL_DIRECTORY}/out"}'
scenario:
  test_sequence: [syntax, converge, idempotence, verify]
