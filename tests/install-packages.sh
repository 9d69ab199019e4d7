#!/bin/sh
# Install the Debian packages that `make test` needs, and those in the arguments.
# Slurm itself goes into root folders, never onto this machine.
set -eu

missing=
for package in chromium chromium-driver debian-archive-keyring debootstrap git iproute2 mount openssh-client \
    python3-venv systemd-container tzdata util-linux "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! command -v apt-get > /dev/null; then
    echo "Only root on Debian can install:$missing. The tests that need them will be skipped."
    exit 0
fi
apt-get update -qq
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
