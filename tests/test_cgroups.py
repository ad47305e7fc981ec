"""Limits from control groups, laid out as each kind of machine lays them out."""

import math
import os

import pytest

import infocurves as ic
from infocurves._support import cgroups, checks, memory

GIB = 2**30
V2 = "30 23 0:26 {root} {folder} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = """33 32 0:30 {root} {folder}/cpu,cpuacct rw shared:9 master:1 - cgroup cgroup rw,cpu,cpuacct
35 32 0:32 {root} {folder}/cpuset rw - cgroup cgroup rw,cpuset
36 32 0:33 {root} {folder}/memory rw - cgroup cgroup rw,memory"""

MACHINES = {
    "Slurm, v2": (
        "0::/slurm/job_7/step_0/task_0",
        V2,
        "/",
        {
            "slurm/job_7/memory.max": GIB,
            "slurm/job_7/step_0/memory.max": 4 * GIB,
            "slurm/job_7/step_0/task_0/memory.max": "max",
            "slurm/job_8/memory.max": 1,
            "slurm/cpu.max": "50000 100000",
            "slurm/job_7/cpu.max": "max 100000",
        },
    ),
    "Slurm, v1": (
        "5:memory:/slurm/job_7/step_0\n4:cpuset:/other\n3:cpu,cpuacct:/slurm/job_7\n0::/",
        V1,
        "/",
        {
            "memory/slurm/job_7/memory.limit_in_bytes": GIB,
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us": 50000,
            "cpu,cpuacct/slurm/job_7/cpu.cfs_period_us": 100000,
        },
    ),
    "Docker, v2": ("0::/", V2, "/", {"memory.max": GIB, "cpu.max": "50000 100000"}),
    "Docker, v1": (
        "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc",
        V1,
        "/docker/abc",
        {
            "memory/memory.limit_in_bytes": GIB,
            "cpu,cpuacct/cpu.cfs_quota_us": 50000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.fixture
def proc(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROC", tmp_path)
    for name in ("memory_bytes", "cpus"):
        monkeypatch.setattr(cgroups, name, getattr(cgroups, name).__wrapped__)
    return tmp_path


@pytest.mark.parametrize("machine", MACHINES)
def test_the_tightest_group_around_the_process_counts(proc, machine):
    own, mounts, root, files = MACHINES[machine]
    other = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n23 1 0:5 / /mnt rw - tmpfs  rw\n"
    (proc / "cgroup").write_text(own + "\n")
    (proc / "mountinfo").write_text(other + mounts.format(root=root, folder=proc / "fs") + "\n")
    for name, value in files.items():
        (proc / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
        (proc / "fs" / name).write_text(f"{value}\n")
    assert (memory.limit(), checks.threads(None), checks.threads(3)) == (GIB, 1, 3)
    with pytest.raises(ic.TooLargeError, match="has 1 GiB"):
        ic.processes.Linear(dim=100, noise_std=1).sample(1, 2 * 10**6)


def test_a_system_without_groups_has_no_limit(proc):
    assert cgroups.memory_bytes() == cgroups.cpus() == math.inf
    assert 1 <= checks.threads(None) <= os.cpu_count()
