from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.services import unit_processes


def test_only_the_units_own_slurmd_counts_as_left_over(tmp_path):
    unit = "0::/system.slice/slurmd.service"
    processes = {
        "self": ("python3", "0::/user.slice", 1),
        "10": ("slurmd", unit, 1),
        "11": ("slurmd", f"3:cpuset:/\n1:name=systemd:/system.slice/slurmd.service\n{unit}/slurmd", 1),
        "20": ("slurmstepd", unit, 1),
        "21": ("slurmd", "0::/user.slice/session-3.scope", 1),
        "22": ("slurmd", "0::/machine.slice/guest/system.slice/slurmd.service", 2),
        "23": ("slurmd", "0::/system.slice/other-slurmd.service", 1),
    }
    for pid, (command, cgroup, namespace) in processes.items():
        (tmp_path / pid / "ns").mkdir(parents=True)
        (tmp_path / pid / "comm").write_text(f"{command}\n")
        (tmp_path / pid / "cgroup").write_text(f"{cgroup}\n")
        (tmp_path / pid / "ns/pid").symlink_to(f"pid:[{namespace}]")
    (tmp_path / "30").mkdir()
    assert sorted(unit_processes("slurmd", str(tmp_path))) == [10, 11]
