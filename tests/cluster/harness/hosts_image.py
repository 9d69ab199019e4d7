"""The disks that test hosts boot from: Debian with systemd, SSH and a package repository of its own."""

import subprocess

from tests.cluster.harness.roots import RELEASES, base_root, cached_root, in_root

LOGIN = "admin"
OFFERED = "slurmctld slurmd slurmdbd slurm-client munge mariadb-server logrotate nftables"

_SYSTEM = r"""
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' 'path-exclude=/usr/share/man/*' \
    'path-exclude=/usr/share/locale/*' > /etc/dpkg/dpkg.cfg.d/quick
install='apt-get install -y --no-install-recommends'
apt-get update
$install systemd systemd-sysv dbus openssh-server sudo python3 python3-apt procps iproute2 tzdata

# Libraries are installed now, so that a test spends its time only on the packages that it is about.
$install $($install -s $offered | awk '$1 == "Inst" { print $2 }' |
    grep -Ev 'slurm|^(munge|logrotate|nftables)$|^mariadb-(server|client)')
apt-get clean
if apt-cache show sackd > /dev/null 2>&1; then offered="$offered sackd"; fi
$install --download-only $offered
mkdir /srv/packages
cd /srv/packages
for deb in /var/cache/apt/archives/*.deb; do
    name=$(dpkg-deb --field "$deb" Package).deb
    dpkg-deb --raw-extract "$deb" unpacked
    dpkg-deb -Znone --build unpacked "$name"
    rm -r unpacked
    dpkg-deb --field "$name" >> Packages
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" \
        "$(sha256sum < "$name" | cut -d ' ' -f 1)" >> Packages
done
apt-get clean
rm -rf /var/lib/apt/lists/* /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/packages ./' > /etc/apt/sources.list

useradd --create-home --shell /bin/bash --password '*' "$login"
echo "$login ALL=(ALL) NOPASSWD: ALL" > /etc/sudoers.d/login
printf '%s\n' 'AuthorizedKeysFile /etc/ssh/authorized_keys' 'PrintLastLog no' > /etc/ssh/sshd_config.d/tests.conf
sed -i /pam_motd/d /etc/pam.d/sshd
python3 -m compileall -q /usr/lib/python3* || true

# Major number 60 is set aside for local use, so no driver answers to these devices.
cat > /usr/local/sbin/stand-in-gpus << 'END'
#!/bin/sh -e
rm -f /dev/nvidia[0-9]*
for n in $(seq 0 $(($(cat /etc/stand-in-gpus) - 1))); do mknod -m 666 "/dev/nvidia$n" c 60 "$n"; done
END
chmod 755 /usr/local/sbin/stand-in-gpus
echo 0 > /etc/stand-in-gpus
printf '%s\n' '[Unit]' DefaultDependencies=no Before=sysinit.target '[Service]' Type=oneshot \
    ExecStart=/usr/local/sbin/stand-in-gpus '[Install]' WantedBy=sysinit.target \
    > /etc/systemd/system/stand-in-gpus.service
systemctl enable stand-in-gpus.service
systemctl set-default multi-user.target
systemctl mask tmp.mount getty.target console-getty.service timers.target e2scrub_reap.service ldconfig.service \
    systemd-journal-catalog-update.service systemd-firstboot.service systemd-binfmt.service
"""

# Each host's own package would make its own munge key, so one that all of them share would hide faults.
_PREINSTALL = r"""
apt-get update
apt-get install -y --no-install-recommends $offered
systemctl disable slurmctld slurmd slurmdbd munge mariadb
rm /etc/munge/munge.key
"""


def host_root(release, preinstalled):
    """A root folder to boot. `preinstalled` adds the offered packages, unconfigured and disabled."""
    name = f"{RELEASES[release]}-host"
    bare = _derived(name, base_root(release), _SYSTEM)
    return _derived(f"{name}-preinstalled", bare, _PREINSTALL) if preinstalled else bare


def _derived(name, parent, script):
    script = f"offered='{OFFERED}' login={LOGIN}\n{script}"

    def build(path):
        subprocess.run(["cp", "-a", parent, path], check=True)
        in_root(path, script)

    return cached_root(name, (parent.name, script), build)
