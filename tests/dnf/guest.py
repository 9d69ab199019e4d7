"""A Debian 12 test host that says it is EL and has dnf, rpm and repositories of signed stand-in RPMs. It is not EL."""

from tests.cluster.harness.hosts_image import host_root
from tests.cluster.harness.roots import base_root, derived_root

RELEASE = "22.05"
REPOSITORIES = "/srv/rpms"

# The RPMs have EPEL's names, and its examples in /etc/slurm. Their files are those of Debian's packages, so the
# daemons run. Each %post leaves a file in /var/lib/post, after it has waited at /pause-after-NAME.
_BUILD = r"""
cp /etc/apt/sources.list /etc/apt/own.list
echo "$debian" >> /etc/apt/sources.list
apt-get update
apt-get install -y --no-install-recommends dnf rpm createrepo-c gnupg mariadb-server
systemctl disable mariadb
mv /etc/apt/own.list /etc/apt/sources.list
apt-get clean

mkdir -p /etc/rpm /etc/dnf/vars /etc/yum.repos.d /var/lib/post "$rpms"
printf '%s\n' '%_dbpath /var/lib/rpm' '%_gpg_name stand-in' '%__gpg /usr/bin/gpg' '%_binary_payload w0.ufdio' \
    '%_build_id_links none' '%__os_install_post %nil' > /etc/rpm/macros
echo 9 > /etc/dnf/vars/releasever
for key in stand-in unrelated; do
    gpg --batch --passphrase '' --quick-generate-key $key rsa2048 sign never
    gpg --armor --export $key > "$rpms/$key.asc"
done

unpack() {
    for deb; do dpkg-deb --extract "/srv/packages/$deb.deb" /files; done
    rm -rf /files/usr/share /files/etc/init.d /files/var /files/run
    if [ -d /files/lib ]; then cp -a /files/lib /files/usr; rm -r /files/lib; fi
    for path in $(find /files/usr -path '*bin/*-wlm'); do mv "$path" "${path%-wlm}"; done
}

example() {
    mkdir -p /files/etc/slurm
    echo "$2" > "/files/etc/slurm/$1"
}

package() {
    folder=$1 name=$2 version=$3 relation=$4 post=$5
    mkdir -p /files "$rpms/$folder"
    {
        printf '%s\n' "Name: $name" "Version: $version" 'Release: 1.el9' 'Summary: A stand-in' 'License: none' \
            'AutoReqProv: no' "$relation" %description %install 'cp -a /files/. %buildroot' %post \
            "while [ -e /pause-after-$name ]; do touch /paused; sleep 0.2; done" "$post" \
            "touch /var/lib/post/$name" %files
        find /files ! -type d -printf '/%P\n' | sed 's|^/etc/|%config(noreplace) &|'
    } > /package.spec
    rpmbuild -bb --quiet --define "_rpmdir $rpms/$folder" /package.spec
    rm -r /files /package.spec
}

package base bash 5.1 'Provides: /bin/sh'
rpm --force-debian --install --justdb "$rpms"/base/*/bash*.rpm
unpack logrotate
package base logrotate 3.18
unpack munge
package base munge 0.5.13 '' 'id munge || useradd --system munge
install -d -o munge -g munge -m 700 /etc/munge /var/lib/munge /var/log/munge'
package base bystander 1.0

slurm() {
    example=${3:-}
    unpack slurm-wlm-basic-plugins slurm-wlm-mysql-plugin
    package $1 slurm-libs $2
    unpack slurm-client
    example slurm.conf$example 'SlurmctldHost=localhost'
    example cgroup.conf$example 'ConstrainCores=no'
    package $1 slurm $2 "Requires: munge, slurm-libs = $2"
    for daemon in slurmctld slurmd slurmdbd; do
        unpack $daemon
        [ $daemon != slurmdbd ] || example slurmdbd.conf$example 'DbdHost=localhost'
        package $1 slurm-$daemon $2 "Requires: slurm = $2"
    done
}
slurm slurm 22.05.8
slurm higher 22.05.99 .example
cp -r "$rpms/higher" /unsigned
for name in slurm slurm-slurmctld slurm-slurmd slurm-slurmdbd; do
    package old $name 20.11.9
    package new $name 24.11.5
done

rpmsign --addsign "$rpms"/*/*/*.rpm
gpgconf --kill all
mv /unsigned "$rpms"
for folder in base slurm higher unsigned old new; do createrepo_c "$rpms/$folder"; done
printf '%s\n' '[baseos]' name=baseos "baseurl=file://$rpms/base" gpgcheck=1 "gpgkey=file://$rpms/stand-in.asc" \
    > /etc/yum.repos.d/baseos.repo
rm /etc/os-release
printf '%s\n' 'NAME="Stand-in"' 'ID="rocky"' 'ID_LIKE="rhel centos fedora"' 'VERSION_ID="9.4"' > /etc/os-release
"""


def guest_root():
    """Slurm 22.05 is in the repositories `slurm`, `higher` and `unsigned`. The others have no files.

    As in SchedMD's RPMs, the examples in `higher` and `unsigned` end in `.example`. `old` is 20.11 and `new` 24.11.
    """
    debian = (base_root(RELEASE) / "etc/apt/sources.list").read_text()
    script = f"rpms={REPOSITORIES} debian='{debian}'{_BUILD}"
    return derived_root("dnf-guest", host_root(RELEASE, preinstalled=False), script)
