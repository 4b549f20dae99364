import numpy as np
import pytest

from centroidal.runtime import memory
from centroidal.runtime.memory import available_memory, check_memory_limit
from centroidal.sources.plan import limit_needed


@pytest.mark.parametrize(
    ("limit", "n_bytes"),
    [
        ("256MB", 256_000_000),
        (" 1.5 gb ", 1_500_000_000),
        ("2GiB", 2**31),
        ("512m", 512_000_000),
        ("4Gi", 2**32),
        ("1000000", 10**6),
        (10**6, 10**6),
        (np.int64(10**6), 10**6),
        (2e9, 2 * 10**9),
    ],
)
def test_sizes_as_people_write_them(limit, n_bytes):
    assert check_memory_limit(limit) == n_bytes


@pytest.mark.parametrize("limit", ["", "lots", "1,5GB", "-1GB", "256", 256, 0, True, np.nan, [1]])
def test_what_is_no_size_is_refused(limit):
    with pytest.raises(ValueError, match="memory_limit must be a size"):
        check_memory_limit(limit)


@pytest.mark.parametrize(
    ("membership", "folder", "limit_file", "stats"),
    [
        ("0::/jobs/one", "jobs", "memory.max", "anon 100000000\nfile 200000000"),
        ("0::/", "", "memory.max", "anon 60000000\nshmem 40000000"),
        ("4:memory:/docker/abc", "memory", "memory.limit_in_bytes", "total_rss 100000000"),
    ],
)
def test_the_default_is_half_of_what_the_container_has_left(
    monkeypatch, tmp_path, membership, folder, limit_file, stats
):
    group = tmp_path / folder
    group.mkdir(exist_ok=True)
    (group / limit_file).write_text("300000000\n")
    (group / "memory.stat").write_text(stats)
    (tmp_path / "membership").write_text(membership)
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    assert available_memory() == 200_000_000
    assert check_memory_limit(None) == 100_000_000


@pytest.mark.parametrize("beside_table", [False, True])
@pytest.mark.parametrize("n_bytes", [3_000_000, 9_000_001, 123_456_789])
def test_the_limit_that_is_advised_is_enough(n_bytes, beside_table):
    megabytes = limit_needed(n_bytes, "2MB", beside_table)
    assert limit_needed(n_bytes, f"{megabytes}MB", beside_table) is None
    assert limit_needed(n_bytes, f"{megabytes - 2}MB", beside_table) == megabytes


def test_without_a_limit_whatever_is_free_will_do(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    assert limit_needed(800_000_000, None) is None
    assert limit_needed(2 * 10**9, None) == 2000
