#!/bin/sh
# Run the real playbooks on a recorded cluster. Arguments go to ansible-playbook.
set -eu
cd "$(dirname "$0")/../.."
# Where `make demo` has installed Ansible.
PATH=$PWD/.venv/bin:$PATH

# The compute nodes' hardware is declared, so only the controller needs a visit.
ansible-playbook -i examples/demo/inventory.yml --limit slurm_controller site.yml report.yml "$@" < /dev/null

cat <<'END'
This cluster is recorded: Slurm's commands replayed a month on a real Slurm 24.11, with stand-in GPUs and generated jobs.
The playbooks are the real ones. They visited only the controller, hence the warning, and left these in out/:

  slurm.conf, gres.conf, cgroup.conf   the configuration of its 36 nodes
  report.html                          open this in a browser
  report.txt, report.json, report.prom
  chargeback.csv and other CSV files
  statements/                          a page and a CSV for each account; in ai.html, the price of an H100 changes
END
