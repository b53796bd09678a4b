"""A container's limits, read from control groups as each kind of system lays them out."""

import os

import pytest

from memlens.base import machine
from memlens.index.build.building import default_workers
from memlens.inference.engine.memory import free_bytes
from tests.support import write

MB = 10**6
STAT_2 = f"anon {90 * MB}\nfile {400 * MB}\nshmem {10 * MB}\n"
STAT_1 = f"rss 1\nshmem 1\ntotal_cache {400 * MB}\ntotal_rss {90 * MB}\ntotal_shmem {10 * MB}\n"
# Each leaves 500 MB, and the time of two and a half cores.
LAYOUTS = {
    "a container, version 2": (
        "0::/\n",
        {"cpu.max": "250000 100000\n", "memory.max": f"{600 * MB}\n", "memory.stat": STAT_2},
    ),
    "a container, version 1": (
        "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n0::/\n",
        {
            "cpu/cpu.cfs_quota_us": "125000\n",
            "cpu/cpu.cfs_period_us": "50000\n",
            "memory/memory.limit_in_bytes": f"{600 * MB}\n",
            "memory/memory.stat": STAT_1,
        },
    ),
    "a unit in a tighter slice, version 2": (
        "0::/ci.slice/job 1.scope\n",
        {
            "ci.slice/cpu.max": "250000 100000\n",
            "ci.slice/memory.max": "max\n",
            "ci.slice/memory.high": f"{600 * MB}\n",
            "ci.slice/memory.stat": STAT_2,
            "ci.slice/job 1.scope/cpu.max": "max 100000\n",
            "ci.slice/job 1.scope/memory.max": f"{900 * MB}\n",
            "ci.slice/job 1.scope/memory.stat": "anon 0\n",
        },
    ),
    "a job with no statistics, version 1": (
        "4:memory:/jobs/7\n3:cpuset:/other\n2:cpuacct,cpu:/jobs/7\n",
        {
            "cpu/jobs/7/cpu.cfs_quota_us": "250000\n",
            "cpu/jobs/7/cpu.cfs_period_us": "100000\n",
            "cpu/other/cpu.cfs_quota_us": "100000\n",
            "cpu/other/cpu.cfs_period_us": "100000\n",
            "memory/jobs/7/memory.limit_in_bytes": f"{600 * MB}\n",
            "memory/jobs/7/memory.usage_in_bytes": f"{100 * MB}\n",
        },
    ),
}
UNLIMITED = {
    "cpu.max": "max 100000\n",
    "memory.max": "max\n",
    "cpu/cpu.cfs_quota_us": "-1\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "9223372036854771712\n",
}


@pytest.fixture(autouse=True)
def large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 48)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)), raising=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_limits_are_found(tmp_path, layout):
    memberships, files = LAYOUTS[layout]
    write(tmp_path, files | {"memberships": memberships})
    assert (machine.usable_cores(), free_bytes("cpu")) == (3, 500 * MB)


@pytest.mark.parametrize("files", [{}, UNLIMITED])
def test_without_limits_the_whole_machine_is_used(tmp_path, files):
    write(tmp_path, files)
    assert default_workers() == 48 and machine.memory_headroom() > 10**15


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"cpu.max": "400000 100000"}, 4),
        ({"cpu.max": "10000 100000"}, 1),
        ({"memory.max": str(1_000 * MB)}, 5),
        ({"memory.max": str(50 * MB), "memory.stat": STAT_2}, 1),
    ],
)
def test_the_index_starts_no_more_workers_than_fit(tmp_path, files, count):
    write(tmp_path, files)
    assert default_workers() == count
