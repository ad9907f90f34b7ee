import os
import pickle
import tempfile

import numpy as np
import pytest

from latticework.data.io.scratch import Scratch
from latticework.data.io.spool import Spool


def test_a_spool_reads_as_the_list_that_it_replaces(monkeypatch):
    rng = np.random.default_rng(0)
    items = [[f"w{k}" for k in range(n)] for n in rng.integers(60, size=1500)]
    (small := Spool()).extend(items)
    assert type(small.settled()) is list
    monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", "1")
    (spool := Spool()).extend(items)
    assert spool.settled() is spool
    assert list(spool) == pickle.loads(pickle.dumps(spool)) == items
    for start, stop, step in rng.integers(-1600, 1600, (20, 3)).tolist():
        which = slice(start, stop, step // 100 or None)
        assert (spool[which], spool[start % 1500 - 700]) == (
            items[which],
            items[start % 1500 - 700],
        )
    with pytest.raises(IndexError):
        spool[1500]


def test_stored_arrays_are_aligned_and_change_only_when_saved():
    kept = range(3)
    stored = Scratch((range,)).put([kept, np.arange(3, dtype=np.uint8), np.zeros(5)])
    (same, _, array), memory = stored.open()
    assert same is kept
    assert array.ctypes.data % 64 == 0
    array += 2
    assert not stored.load()[2].any()
    stored.save(memory)
    assert stored.load()[2].tolist() == [2] * 5


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps the name until the file is closed")
def test_a_file_is_private_has_no_name_and_closes_with_its_values(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stored = Scratch().put("secret")
    file = stored._file._file
    status = os.fstat(file.fileno())
    assert (status.st_mode & 0o077, status.st_nlink, [*tmp_path.iterdir()]) == (0, 0, [])
    del stored
    assert file.closed


def test_a_folder_that_fails_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(OSError, match=r"Name another folder in TMPDIR.*absent"):
        Scratch()
