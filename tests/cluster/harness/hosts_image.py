"""The disks that test hosts boot from: Debian with systemd, SSH and a package repository of its own."""

from tests.cluster.harness.own_slurm import DEBS_INSIDE, INSTALLED, OWN
from tests.cluster.harness.roots import (
    PREFIX_LIBRARIES,
    QUICK_MARIADB,
    SLURM_PACKAGES,
    base_root,
    derived_root,
    libraries_of,
    suite_of,
)

LOGIN = "admin"
_BESIDE_SLURM = "munge mariadb-server logrotate nftables"

_SYSTEM = r"""
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' 'path-exclude=/usr/share/man/*' \
    'path-exclude=/usr/share/locale/*' > /etc/dpkg/dpkg.cfg.d/quick
install='apt-get install -y --no-install-recommends'
apt-get update
$install systemd systemd-sysv dbus openssh-server sudo python3 python3-apt procps iproute2 tzdata

# Libraries are installed now, so that a test spends its time only on the packages that it is about.
$install $(libraries)
apt-get clean
for name in ${debians:+sackd slurmrestd slurm-wlm-jwt-plugin libpam-slurm-adopt}; do
    if apt-cache show "$name" 2> /dev/null | grep -q ^Package; then debians="$debians $name"; fi
done
$install --download-only $debians $own_debs $beside_slurm
mkdir /srv/packages
cd /srv/packages
for deb in /var/cache/apt/archives/*.deb $own_debs; do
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

# No test needs these. The generators would run at every reload, and logind still starts when it is asked for.
cd /lib/systemd/system
rm -f ../system-generators/* multi-user.target.wants/systemd-logind.service
find sysinit.target.wants sockets.target.wants -type l ! -name 'systemd-journal*' ! -name dbus.socket \
    ! -name systemd-tmpfiles-setup.service -delete
rm -f local-fs.target.wants/systemd-remount-fs.service
"""

# Each host's own package would make its own munge key, so one that all of them share would hide faults.
# Enabling a service that also has an init script reloads systemd three times. Bare hosts get those scripts.
_PREINSTALL = rf"""
{QUICK_MARIADB}
apt-get update
apt-get install -y --no-install-recommends $offered
rm -f /etc/init.d/munge /etc/init.d/mariadb /etc/init.d/slurm*
systemctl disable $daemons munge mariadb
rm /etc/munge/munge.key
"""


def host_root(release, preinstalled):
    """A root folder to boot. `preinstalled` adds the offered packages, unconfigured and disabled.

    The user's own packages are offered in place of Debian's. A prefix is there from the start, and comes with nothing.
    """
    own = OWN.get(release)
    own_debs = f"{DEBS_INSIDE}/*.deb" if own and not own.prefix else ""
    debians = "" if own else SLURM_PACKAGES
    preamble = (
        f"login={LOGIN} debians='{debians}' own_debs='{own_debs}' beside_slurm='{_BESIDE_SLURM}'\n"
        f"libraries() {{ echo {libraries_of(f'{own_debs or SLURM_PACKAGES} {_BESIDE_SLURM}')}; }}"
    )
    if own and own.prefix:
        preamble += f"\napt-get update; apt-get install -y --no-install-recommends {PREFIX_LIBRARIES}"
    name = f"{suite_of(release)}-host-{release}"
    bare = derived_root(name, base_root(release), preamble + _SYSTEM, own)
    if not preinstalled:
        return bare
    slurm = " ".join(INSTALLED) if own_debs else debians
    preamble = f"offered='{slurm} {_BESIDE_SLURM}' daemons='{'slurmctld slurmd slurmdbd' if slurm else ''}'"
    return derived_root(f"{name}-preinstalled", bare, preamble + _PREINSTALL)
