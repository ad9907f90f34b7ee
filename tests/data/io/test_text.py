import bz2
import gzip
import io
import lzma
import sys
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from latticework.data.io import text
from latticework.data.io.text import (
    BLANKS,
    lines_of,
    read_lines,
    read_paragraphs,
    text_output,
    without_compression,
)
from latticework.errors import InputError

PARTS = st.sampled_from(["a", "é", "\u2028", " ", "\t", "\n", "\n", "\r\n"])


@given(st.lists(PARTS, max_size=30).map("".join), st.integers(1, 9))
def test_paragraphs_add_up_to_the_file_wherever_its_pieces_end(content, piece_bytes):
    stdin = io.TextIOWrapper(io.BytesIO(content.encode()))
    with mock.patch.object(text, "_PIECE_BYTES", piece_bytes), mock.patch("sys.stdin", stdin):
        paragraphs = list(read_paragraphs("-", "utf-8"))
    seen = ""
    for line, body, gap in paragraphs:
        assert line == seen.count("\n") + 1
        assert all(row.strip(BLANKS) for row in lines_of(body))
        assert not gap.strip(BLANKS)
        seen += body + gap
        assert gap or seen == content
    assert seen == content


def test_only_a_line_feed_ends_a_line(file_with):
    path = file_with("a\u2028b\x85\x0c\r\nc")
    assert list(read_lines(path, "utf-8")) == ["a\u2028b\x85\x0c\r\n", "c"]


@pytest.mark.parametrize("n_before", [0, 3, 40_000])
def test_a_wrong_encoding_names_the_line(file_with, n_before):
    path = file_with(("a O\n" * n_before + "año O\nb O\n").encode("latin-1"))
    with pytest.raises(
        InputError, match=rf"corpus\.conll, line {n_before + 1}: .*0xf1.*--encoding"
    ):
        list(read_lines(path, "utf-8"))
    assert list(read_lines(path, "latin-1"))[n_before] == "año O\n"


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("a O\n".encode("utf-16"), "utf-8", "line 1: .*--encoding"),
        ("a O\n".encode("utf-16-le"), "utf-8", "line 1: .*NUL.*--encoding"),
        (b"a O\n", "utf-16", "line 1: .*--encoding"),
        (b"a O\nb \xc3", "utf-8", "line 2: .*--encoding"),
        (b"a O\rb O\r", "utf-8", "line 1: .*CR alone"),
    ],
)
def test_text_that_would_be_nonsense_is_refused(file_with, content, encoding, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(file_with(content), encoding))


@pytest.mark.parametrize("encoding", ["utf-9", "base64"])
def test_an_unknown_encoding_is_a_value_error(file_with, encoding):
    with pytest.raises(ValueError, match="unknown encoding"):
        list(read_lines(file_with("a O\n"), encoding))


PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".XZ": lzma}


def packed(content, suffix):
    return PACKERS[suffix].compress(content, **({"mtime": 0} if suffix == ".gz" else {}))


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_is_unpacked_by_its_name(file_with, suffix):
    path = file_with(packed("é O\n".encode(), suffix) * 2, f"a.txt{suffix}")
    assert list(read_lines(path, "utf-8")) == ["é O\n"] * 2
    assert without_compression(path).name == "a.txt"


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_broken_compressed_file_is_refused(file_with, suffix):
    plain, whole = b"a O\n" * 99, packed(b"a O\n" * 99, suffix)
    for content in whole[:-9], whole[:12] + bytes(8) + whole[20:], plain:
        path = file_with(content, f"a{suffix}")
        with pytest.raises(InputError, match=f"a{suffix}: cannot unpack .* drop {suffix} if"):
            list(read_lines(path, "utf-8"))
    assert list(read_lines(path.rename(path.with_suffix("")), "utf-8")) == ["a O\n"] * 99


def test_standard_input_stays_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfa O\n")))
    assert list(read_lines("-", "utf-8")) == ["a O\n"]
    assert not sys.stdin.closed


@pytest.mark.parametrize("suffix", PACKERS)
def test_output_is_encoded_as_one_text_and_compressed_by_name(tmp_path, suffix):
    with text_output(path := tmp_path / f"out{suffix}", "utf-16") as write:
        write("é\r\n")
        write("b\n")
    assert PACKERS[suffix].decompress(path.read_bytes()) == "é\r\nb\n".encode("utf-16")


def test_a_character_outside_the_encoding_leaves_no_file(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(ValueError, match="'人' cannot be"), text_output(path, "latin-1") as write:
        write("人")
    assert not path.exists()
