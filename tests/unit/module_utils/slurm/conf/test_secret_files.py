import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.secret_files import why_secret


@pytest.mark.parametrize(
    "line",
    [
        "ProfileInfluxDBPass=hunter2",
        "storagepass = hunter2",
        "export MYSQL_PWD='hunter2'",
        'DB_PASS="${DB_PASS:-hunter2}"',
        'local api_key = "hunter2"',
        '  "token": "hunter2",',
        "password: hunter2",
        "my %db = (passwd => 'hunter2');",
        "url = https://me:hunter2@db/x",
        "mysql -u slurm -phunter2 -e 'select 1'",
        "ipmitool -H $1 -U admin -P hunter2 power on",
        "curl -s -u me:hunter2 https://db/x",
        "tool --password hunter2",
        'curl -H "Authorization: Bearer hunter2hunter2"',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_password_is_found_and_not_repeated(line, encoding):
    data = f"#!/bin/sh\r\n{'#' * 5000}\n{line}\n".encode(encoding)
    assert why_secret("/x/script", data) == "line 3 seems to hold a password"


@pytest.mark.parametrize(
    "line",
    [
        "local bypass = job.admin",
        "PASSWORD=$(cat /etc/secret)",
        'TOKEN="$1"',
        'token = os.getenv("TOKEN")',
        "AccountingStoragePass=/var/run/munge/socket.2",
        "getent passwd $SLURM_JOB_USER; mkdir -p /x",
        'if token == "a" then pass = true end',
        'mysql -p"$PW"',
        "# Basic configuration, by J\xfcrgen",
    ],
)
def test_talk_of_a_password_is_none(line):
    assert why_secret("/x/script", f"#!/bin/sh\n{line}\n".encode("latin-1")) == ""


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("jwt_hs256.key", b"a"),
        ("slurm.jwks", b"{}"),
        ("host.pem", b"-----BEGIN RSA PRIVATE KEY-----\n"),
        ("random", bytes(range(0, 256, 8))),
        ("hex", b"0123456789abcdef" * 4 + b"\n"),
    ],
)
def test_key_is_known_by_its_name_or_its_looks(name, data):
    assert "key" in why_secret(f"/x/{name}", data)
