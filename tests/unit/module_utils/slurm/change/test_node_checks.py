import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.programs import missing_programs
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.secrets import without_secrets
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.slurm_conf import read_slurm_conf
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.slurmd import file_to_be_sent


def missing(roles, line, old="", planned=()):
    return " ".join(missing_programs(roles, read_slurm_conf("new", line), read_slurm_conf("old", old), planned))


def test_program_must_be_on_the_hosts_that_run_it():
    assert missing(["compute"], "Epilog=/bin/true\nEpilog=/no/such").startswith("Epilog is /no/such, which is not on")
    assert "not executable" in missing(["backup"], "PrologSlurmctld=/etc/passwd")
    assert missing(["compute", "login"], "PrologSlurmctld=/no/such") == missing(["primary"], "Prolog=/no/such") == ""


def test_pattern_and_program_that_is_planned_sent_or_not_new_are_let_through():
    assert missing(["compute"], "Prolog=/no/such/*\nEpilog=epilog.sh") == ""
    assert missing(["compute"], "Prolog=/a\nEpilog=/b", old="Prolog=/a", planned=["/b"]) == ""


def test_controller_must_have_the_file_that_configless_nodes_need(tmp_path):
    settings = {"jobcontainertype": "job_container/tmpfs"}
    assert "needs job_container.conf" in file_to_be_sent(str(tmp_path), {}, settings)[0]
    (tmp_path / "job_container.conf").touch()
    assert file_to_be_sent(str(tmp_path), [], settings) == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            'error: Parse error in line 3: "JobCompPass=two words"',
            'error: Parse error in line 3: "JobCompPass=********',
        ),
        ("# storagepass = old\nKillWait=5", "# storagepass = ********\nKillWait=5"),
        ("cannot reach https://slurm:pw@es:9200/x", "cannot reach https://slurm:********@es:9200/x"),
        ("AccountingStoragePass=/run/munge/socket", "AccountingStoragePass=/run/munge/socket"),
    ],
)
def test_secret_is_hidden_wherever_it_stands(text, shown):
    assert without_secrets(text) == shown
