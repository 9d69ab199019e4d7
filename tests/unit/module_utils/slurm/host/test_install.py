import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.install import read_journal
from tests.support.paths import FIXTURES


def test_first_format_of_the_journal_loads():
    journal = read_journal(str(FIXTURES / "formats/install-1.json"))
    assert journal.commands == ["munged", "scontrol", "slurmd"]
    assert journal.absent_files == ["/etc/slurm/slurm.conf", "/etc/slurm/cgroup.conf"]
    assert journal.installed == ["bash", "dnf"]


@pytest.mark.parametrize(
    ("text", "message"), [("", "damaged"), ("[]", "damaged"), ('{"format": 1}', "damaged"), ('{"format": 2}', "later")]
)
def test_unreadable_journal_is_named(tmp_path, text, message):
    (tmp_path / "install.json").write_text(text)
    with pytest.raises(InputError, match=f"install.json is .*{message}"):
        read_journal(str(tmp_path / "install.json"))
