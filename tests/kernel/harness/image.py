"""What a virtual machine boots: Debian's cloud kernel, and a test host's root folder as a disk."""

import shutil
import subprocess

from tests.cluster.harness.hosts_image import host_root
from tests.cluster.harness.roots import base_root, cached_root, in_root

# From Debian's archive, beyond what a test host has.
INSTALLED = "kmod"

_SYSTEM = r"""
apt='apt-get -y --no-install-recommends -o Dir::Etc::SourceList=/tmp/debian.list'
$apt update
$apt install $installed

# Unpacked and not installed, which would bring an initrd. The kernel has NVMe and ext4 built in.
cd /tmp
kernel=$(apt-cache -o Dir::Etc::SourceList=/tmp/debian.list depends linux-image-cloud-amd64 |
    awk '$1 == "Depends:" && $2 ~ /^linux-image-/ { print $2 }')
$apt download "$kernel"
dpkg-deb --extract "$kernel"_*.deb kernel
mv kernel/boot/vmlinuz-* /vmlinuz
mv "$(find kernel -type d -path '*/lib/modules')" /usr/lib/
depmod "$(ls /usr/lib/modules)"

# A minimal Debian has no system bus. Its packages go to the repository on the disk.
bus=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' 'dbus*' | awk '$1 == "installed" { print $2 }')
$apt purge $bus
cd /srv/packages
for name in $bus; do
    [ ! -e "$name.deb" ] || continue
    $apt download "$name"
    mv "$name"_*.deb "$name.deb"
    dpkg-deb --field "$name.deb" >> Packages
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name.deb" "$(stat -c %s "$name.deb")" \
        "$(sha256sum < "$name.deb" | cut -d ' ' -f 1)" >> Packages
done
apt-get clean
rm -rf /tmp/* /var/lib/apt/lists/*

# The name and the key come from the kernel's command line. The GPUs are the second and third serial ports, which,
# unlike a device without a driver, really open.
cat > /usr/local/sbin/virtual-machine << 'END'
#!/bin/sh -e
printf '127.0.0.1 localhost\n10.0.2.15 %s\n' "$(hostname)" > /etc/hosts
echo "ssh-ed25519 $(sed 's/.* tests.key=\([^ ]*\).*/\1/' /proc/cmdline)" > /etc/ssh/authorized_keys
modprobe -a virtio_pci virtio_net
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
mknod -m 666 /dev/nvidia0 c 4 65
mknod -m 666 /dev/nvidia1 c 4 66
END
chmod 755 /usr/local/sbin/virtual-machine
printf '%s\n' '[Unit]' Before=ssh.service '[Service]' Type=oneshot ExecStart=/usr/local/sbin/virtual-machine \
    StandardOutput=journal+console '[Install]' WantedBy=multi-user.target > /etc/systemd/system/virtual-machine.service
systemctl enable virtual-machine.service
systemctl disable stand-in-gpus.service
systemctl mask systemd-udevd.service systemd-udev-trigger.service serial-getty@ttyS0.service
rm -f /etc/hostname
: > /etc/resolv.conf
"""


def boot_files(release):
    """A folder with `vmlinuz` and `disk`. Slurm and munge are installed, unconfigured and disabled; dbus is not."""
    parent = host_root(release, preinstalled=True)
    script = f"installed='{INSTALLED}'\n{_SYSTEM}"

    def build(path):
        path.mkdir()
        root = path / "root"
        subprocess.run(["cp", "-a", parent, root], check=True)
        shutil.copyfile(base_root(release) / "etc/apt/sources.list", root / "tmp/debian.list")
        in_root(root, script)
        (root / "vmlinuz").rename(path / "vmlinuz")
        features = ["-t", "ext4", "-O", "^has_journal"]
        subprocess.run(["mke2fs", "-q", *features, "-d", root, path / "disk", "4G"], check=True, capture_output=True)
        subprocess.run(["rm", "-rf", "--one-file-system", root], check=True)

    return cached_root(f"kernel-{release}", (parent.name, script), build)
