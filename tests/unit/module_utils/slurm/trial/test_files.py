from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.area import TrialArea
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.files import Edits, trial_files


def write(path, text, mode):
    path.write_text(text)
    path.chmod(mode)


def test_no_program_of_the_site_is_named(tmp_path):
    site = (
        "PowerAction=off Location=slurmctld Program=/site/off\nSuspendProgram=/site/suspend\nPrologSlurmctld=/site/a\n"
        "SlurmctldPrimaryOnProg=/site/on\nJobCompPassScript=/site/pass\nCertgenParameters=keygen_script=/site/key\n"
    )
    text = trial_files(str(tmp_path), {"slurm.conf": site}, Edits())["slurm.conf"]
    assert "/site/" not in text
    assert "PowerAction=off Location=slurmctld Program=/bin/true\n" in text


def test_protected_slurm_file_is_copied_without_secrets_and_other_protected_files_are_not_copied(tmp_path):
    secrets = 'ProfileInfluxDBPass="s3 cret"\nEnergyIPMIPassword = s3cret\nProfileInfluxDBHost=http://u:s3cret@db:80\n'
    write(tmp_path / "acct_gather.conf", secrets + "ProfileInfluxDBDatabase=slurm\n", 0o600)
    write(tmp_path / "slurmdbd.conf", "StoragePass=s3cret\n", 0o600)
    write(tmp_path / "mail.conf", "login s3cret\n", 0o640)
    write(tmp_path / "topology.conf", "SwitchName=s1 Nodes=n[1-2]\n", 0o644)
    assert trial_files(str(tmp_path), {"slurm.conf": ""}, Edits()) == {
        "slurm.conf": "",
        "topology.conf": "SwitchName=s1 Nodes=n[1-2]\n",
        "acct_gather.conf": "ProfileInfluxDBPass=hidden\nEnergyIPMIPassword = hidden\n"
        "ProfileInfluxDBHost=http://localhost\nProfileInfluxDBDatabase=slurm\n",
    }


def test_trial_user_is_given_by_number():
    # uid_from_string() of 25.11 and 26.05 turns the name "nobody" into an error. A number is looked up as it is.
    assert TrialArea(None, None, "/x").own_settings("/x/y")["slurmuser"].isdecimal()
