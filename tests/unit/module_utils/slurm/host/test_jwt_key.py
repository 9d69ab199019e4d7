import getpass

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.apt import Apt
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.jwt_key import install_key, read_key
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.packages import slurm_offers
from tests.unit.module_utils.slurm.host.test_packages import DEBIANS, SCHEDMDS, manager

PLUGIN = {"slurm-wlm-jwt-plugin": ["22.05.8-4"]}


def test_binary_key_is_read_back_unchanged(tmp_path):
    raw = b"\xef\xbb\xbf\r\n" + bytes(range(256))
    (tmp_path / "first").write_bytes(raw)
    install_key([str(tmp_path / "new/second")], read_key(str(tmp_path / "first")), getpass.getuser(), "/state")
    assert (tmp_path / "new/second").read_bytes() == raw
    assert (tmp_path / "new/second").stat().st_mode & 0o777 == 0o400


def test_existing_key_is_never_replaced(tmp_path):
    (tmp_path / "old").write_text("old")
    with pytest.raises(RefusedError, match="is kept"):
        install_key([str(tmp_path / "new"), str(tmp_path / "old")], "new", getpass.getuser(), "/state")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "old")]


def test_empty_key_is_reported(tmp_path):
    (tmp_path / "key").touch()
    with pytest.raises(InputError, match="key is empty"):
        read_key(str(tmp_path / "key"))


def test_only_debians_slurm_gets_a_package_for_the_plugin():
    offers = slurm_offers(manager(Apt, SCHEDMDS | DEBIANS | PLUGIN), ["scontrol", "auth_jwt"], None, {})
    assert [offer.vendor for offer in offers if "slurm-wlm-jwt-plugin=22.05.8-4" in offer.packages] == ["Debian"]


def test_plugin_is_refused_in_another_version_than_the_installed():
    apt = manager(Apt, DEBIANS | PLUGIN, {"slurm-client": "22.05.8-3"}, "slurm-client")
    with pytest.raises(InputError, match="slurm-wlm-jwt-plugin in the installed version"):
        slurm_offers(apt, ["auth_jwt"], "/usr/bin/scontrol", {})
