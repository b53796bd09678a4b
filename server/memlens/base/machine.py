"""The cores and memory that this process may use.

A container, a CI job or a systemd unit sees the whole machine, and is slowed or killed at limits of
its own. Linux keeps those in control groups, in the layout of version 1 or 2. A limit on any group
above ours binds us too.
"""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_UNLIMITED_BYTES = 2**62  # version 1 writes a larger number for no limit
# Each of these names the files, or the fields, of version 2 and then of version 1.
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
_MEMORY_USAGE = ("memory.current", "memory.usage_in_bytes")
_HELD_MEMORY = (("anon", "shmem"), ("total_rss", "total_shmem"))


def usable_cores() -> int:
    """Count the cores that this thread may run on, and has the processor time for."""
    if sys.platform == "linux":
        return min(len(os.sched_getaffinity(0)), core_quota())
    return core_quota()


def core_quota() -> int:
    """Give the machine's cores, or as many as its limits on processor time can keep busy."""
    cores = os.cpu_count() or 1
    for group in _groups("cpu"):
        words = _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
            quota, period = map(int, words)
            cores = min(cores, math.ceil(quota / period))
    return cores


def memory_headroom() -> int:
    """Give the bytes that are left under the tightest limit. With none, it is a huge number."""
    headroom = _UNLIMITED_BYTES
    for group in _groups("memory"):
        limit = min(_numbers(group, *_MEMORY_LIMITS), default=_UNLIMITED_BYTES)
        if limit < _UNLIMITED_BYTES:
            headroom = min(headroom, max(limit - _held_bytes(group), 0))
    return headroom


def _held_bytes(group: Path) -> int:
    """Leave out cached files, which Linux drops before it kills anything."""
    words = _words(group, "memory.stat")
    fields = dict(zip(words[::2], words[1::2], strict=False))
    for private, shared in _HELD_MEMORY:
        if private in fields:
            return int(fields[private]) + int(fields.get(shared, 0))
    return sum(_numbers(group, *_MEMORY_USAGE))


def _groups(controller: str) -> Iterator[Path]:
    """Give the folders of our group and of those above it, in both layouts.

    Some may not exist: a container's own group is often mounted as the root.
    """
    roots = {"": _GROUPS, controller: _GROUPS / controller}  # version 2 names no controller
    yield from roots.values()
    for line in _text(_MEMBERSHIPS).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        parts = PurePosixPath(path).parts[1:]
        for name in roots.keys() & controllers.split(","):
            for depth in range(1, len(parts) + 1):
                yield roots[name].joinpath(*parts[:depth])


def _numbers(group: Path, *names: str) -> list[int]:
    return [int(word) for word in _words(group, *names) if word.isdigit()]


def _words(group: Path, *names: str) -> list[str]:
    return [word for name in names for word in _text(group / name).split()]


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
