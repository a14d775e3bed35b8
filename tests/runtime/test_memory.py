from types import SimpleNamespace

import pytest

from tenfold.runtime import memory

STATISTICS = """file 400
shmem 150
active_file 200
inactive_file 50
total_active_file 300
total_inactive_file 70"""


@pytest.mark.parametrize(
    ("folder", "files", "room"),
    [
        ("job", {"memory.max": "900", "memory.current": "500"}, 650),
        ("", {"memory.max": "max", "memory.current": "500"}, 10_000),
        ("memory", {"memory.limit_in_bytes": "900", "memory.usage_in_bytes": "500"}, 770),
    ],
)
def test_the_limit_of_a_group_or_its_parent_counts(tmp_path, monkeypatch, folder, files, room):
    (tmp_path / folder).mkdir(exist_ok=True)
    for name, text in {**files, "memory.stat": STATISTICS}.items():
        (tmp_path / folder / name).write_text(f"{text}\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10_000))
    assert memory.available_memory() == room
