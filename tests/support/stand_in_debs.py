"""Signed apt repositories of tiny packages that have the names and relations of SchedMD's, and no Slurm in them."""

from tests.cluster.harness.roots import base_root, derived_root

# The relations are those of debian/control in Slurm 26.05. The scripts start the daemon as debhelper's would, and
# wait at /pause-before-NAME or /pause-after-NAME, so that a test can cut the power there.
_BUILD = r"""
apt-get update
apt-get install -y --no-install-recommends gnupg apt-utils
gpg --batch --passphrase '' --quick-generate-key stand-in rsa2048 sign never
gpg --batch --passphrase '' --quick-generate-key unrelated rsa2048 sign never
mkdir -p /srv/stand-ins
cd /srv/stand-ins
gpg --armor --export stand-in > key.asc
gpg --export stand-in > key.gpg
gpg --armor --export unrelated > unrelated.asc

package() {
    name=$1 command=$2 conflicts=$3
    mkdir -p /deb/DEBIAN /deb/usr/bin /deb/usr/sbin
    {
        printf '%s\n' "Package: $name" "Version: $version-1" 'Architecture: all' 'Maintainer: none' \
            'Description: A stand-in' 'Recommends: munge' "Conflicts: $conflicts"
        [ -z "$command" ] || echo "Depends: slurm-smd (= $version-1)"
    } > /deb/DEBIAN/control
    pause='#!/bin/sh\nwhile [ -e /pause-%s ]; do touch /paused; sleep 0.2; done\n'
    printf "$pause" "before-$name" > /deb/DEBIAN/preinst
    printf "$pause" "after-$name" > /deb/DEBIAN/postinst
    echo "/usr/sbin/policy-rc.d $name start; [ \$? = 101 ] || touch /started" >> /deb/DEBIAN/postinst
    [ -z "$command" ] || printf '#!/bin/sh\necho slurm %s\n' "$version" > "/deb/usr/$command"
    chmod -R 755 /deb/usr /deb/DEBIAN/p*inst
    dpkg-deb --build /deb "$folder"
    rm -r /deb
}

repository() {
    folder=$1
    shift
    mkdir "$folder"
    for version; do
        package slurm-smd '' slurm-wlm-basic-plugins
        package slurm-smd-client bin/scontrol slurm-client
        for daemon in slurmctld slurmd slurmdbd; do package "slurm-smd-$daemon" "sbin/$daemon" "$daemon"; done
    done
}

sign() {
    apt-ftparchive "$@" release . > /Release
    gpg --local-user stand-in --clearsign --output InRelease /Release
}

repository old 21.08.8
repository current 25.11.7 26.05.3
repository future 26.11.0
mkdir dbus
(cd dbus; apt-get download dbus)
for folder in old current future dbus; do (cd $folder; apt-ftparchive packages . > Packages; sign); done
mkdir -p dists/stable/contrib/binary-all
apt-ftparchive packages current > dists/stable/contrib/binary-all/Packages
cd dists/stable
sign -o APT::FTPArchive::Release::Suite=stable -o APT::FTPArchive::Release::Components=contrib \
    -o APT::FTPArchive::Release::Architectures=all
gpgconf --kill all
"""


def stand_in_repositories(release):
    """A folder with the flat repositories old, current, future and dbus, and the suite stable, which has current's."""
    return derived_root(f"stand-in-debs-{release}", base_root(release), _BUILD) / "srv/stand-ins"
