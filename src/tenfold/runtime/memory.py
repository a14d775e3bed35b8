"""How much memory this process may still take."""

from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# For cgroups v2 and v1: the folder, the limit, the usage, and the prefix of its statistics.
_VERSIONS = [
    ("", "memory.max", "memory.current", ""),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]
# The system gives up the page cache on demand. Its "cache" and "file" counts would not do, as they
# include shared memory and tmpfs, which it cannot drop.
_PAGE_CACHE = ("active_file", "inactive_file")


def available_memory() -> int:
    """Return the bytes free on the machine, or fewer under a container's or a job's limit."""
    import psutil  # Predicting from a text file needs none of this.

    room = [psutil.virtual_memory().available]
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    own = [Path(line.split(":", 2)[-1].lstrip("/")) for line in lines]
    for group in {Path(), *own, *(parent for path in own for parent in path.parents)}:
        for root, limit, usage, prefix in _VERSIONS:
            folder = _GROUPS / root / group
            try:
                free = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # There is no such group, or its limit is "max".
                continue
            room.append(free + sum(int(counts.get(prefix + name, 0)) for name in _PAGE_CACHE))
    return max(min(room), 0)
