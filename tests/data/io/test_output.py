import os
import stat

import pytest

from latticework.data.io.output import atomic_output, check_writable


def write(path, content=b"new"):
    with atomic_output(path) as file:
        file.write(content)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model.lw"
    path.write_bytes(b"old")
    return path


def test_the_file_changes_only_at_the_end(old):
    with atomic_output(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert old.read_bytes() == b"new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(old, failure):
    def write_half():
        with atomic_output(old) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_a_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own(old):
    write(old.with_name("new"))
    assert old.with_name("new").stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    write(old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_link_is_followed(old):
    link = old.with_name("link")
    link.symlink_to(old.name)
    write(link)
    assert link.is_symlink()
    assert old.read_bytes() == b"new"


def test_a_pipe_is_written_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    check_writable(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new"
    assert pipe.is_fifo()


def test_standard_output_is_appended_to(capfd):
    os.write(1, b"before ")
    write("/dev/stdout")
    assert capfd.readouterr().out == "before new"


def test_the_longest_file_name_works(tmp_path):
    write(tmp_path / ("m" * 255))
    assert (tmp_path / ("m" * 255)).read_bytes() == b"new"


@pytest.mark.parametrize("attempt", [check_writable, write])
def test_an_error_names_the_wanted_path(tmp_path, attempt):
    with pytest.raises(FileNotFoundError) as caught:
        attempt(tmp_path / "missing" / "model.lw")
    assert caught.value.filename == str(tmp_path / "missing" / "model.lw")
    with pytest.raises(IsADirectoryError):
        attempt(tmp_path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(PermissionError):
        check_writable(old)


def test_checking_changes_nothing(old):
    check_writable(old)
    check_writable(old.with_name("new"))
    assert list(old.parent.iterdir()) == [old]
    assert old.read_bytes() == b"old"


def test_a_write_that_fails_halfway_names_its_file_and_spares_the_old_one(old):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match="too large") as caught:
            write(old, bytes(2000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert caught.value.filename == str(old)
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]
