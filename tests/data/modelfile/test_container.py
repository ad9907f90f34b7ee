import io
import json
import time
import zipfile

import numpy as np
import pytest

from latticework.data.modelfile.container import FORMAT_VERSION, read_model, write_model
from latticework.errors import InputError

HEADER = {"labels": ["B-é", "a\n", "\0", "\ud83d", "\ud83d\ude00", "😀"], "l2": 0.1, "none": None}
ARRAYS = {
    "weights": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "empty": np.zeros((0, 4), np.int64),
    "scalar": np.array(2.5),
    "flags": np.array([True, False]),
}


def packed(header=HEADER, arrays=ARRAYS):
    buffer = io.BytesIO()
    write_model(buffer, "crf", header, arrays)
    return buffer.getvalue()


def repacked(replacements, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(packed())) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            content = replacements.get(name, old.read(name))
            new.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def with_manifest(**changes):
    with zipfile.ZipFile(io.BytesIO(packed(header={}))) as archive:
        manifest = json.loads(archive.read("header.json"))
    return repacked({"header.json": json.dumps(manifest | changes)})


def assert_intact(model):
    assert (model.kind, model.header) == ("crf", HEADER)
    assert model.arrays.keys() == ARRAYS.keys()
    for key, expected in ARRAYS.items():
        np.testing.assert_array_equal(model.arrays[key], expected, strict=True)
        assert model.arrays[key].flags.writeable
        assert model.arrays[key].flags.c_contiguous


def test_round_trip_through_a_path_bytes_and_a_file(tmp_path):
    path = tmp_path / "model.lw"
    write_model(path, "crf", HEADER, ARRAYS)
    with path.open("rb") as file:
        for source in (path, str(path), path.read_bytes(), file):
            assert_intact(read_model(source))
    assert read_model(path).name == str(path)


@pytest.mark.parametrize("blob", [bytearray, memoryview])
def test_a_blob_from_a_database_is_read(blob):
    assert_intact(read_model(blob(packed())))


def test_a_file_that_is_open_as_text_is_refused(tmp_path):
    (path := tmp_path / "model.lw").write_bytes(packed())
    with path.open() as file, pytest.raises(InputError, match='the mode "rb"'):
        read_model(file)


def test_bytes_depend_on_neither_the_clock_nor_the_order_of_arrays(monkeypatch):
    before = packed()
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert packed(arrays=dict(reversed(ARRAYS.items()))) == before


def test_numpy_opens_the_file():
    with np.load(io.BytesIO(packed())) as archive:
        np.testing.assert_array_equal(archive["weights"], ARRAYS["weights"])


def test_every_truncation_is_refused():
    content = packed()
    for size in range(len(content)):
        with pytest.raises(InputError):
            read_model(content[:size])


def test_a_flipped_bit_is_refused_or_harmless():
    content = packed()
    bits = np.random.default_rng(0).integers(8, size=len(content))
    for position, bit in enumerate(bits.tolist()):
        damaged = bytearray(content)
        damaged[position] ^= 1 << bit
        try:
            model = read_model(bytes(damaged))
        except InputError:
            continue
        assert_intact(model)


def test_damage_names_the_file_and_the_remedy(tmp_path):
    path = tmp_path / "cut.lw"
    path.write_bytes(packed()[:-30])
    with pytest.raises(InputError, match=r"cut\.lw: the model is damaged.*Copy it again"):
        read_model(path)


def test_foreign_files_are_refused():
    other_zip = io.BytesIO()
    np.savez(other_zip, weights=np.ones(3))
    for content in (b"", b"word O\n", other_zip.getvalue(), with_manifest(format="other")):
        with pytest.raises(InputError, match="not a latticework model"):
            read_model(content)


def test_a_newer_version_asks_for_an_upgrade():
    with pytest.raises(InputError, match=f"version {FORMAT_VERSION + 1}.*Upgrade"):
        read_model(with_manifest(version=FORMAT_VERSION + 1))


@pytest.mark.parametrize(
    "change", [{"version": "1"}, {"kind": 3}, {"header": []}, {"arrays": ["x"]}, {"arrays": [[]]}]
)
def test_a_malformed_manifest_is_refused(change):
    with pytest.raises(InputError, match="damaged"):
        read_model(with_manifest(**change))


@pytest.mark.parametrize(
    ("descr", "shape"), [("<f8", (10**15,)), ("<f8", (-1, -1)), ("<f8", (2,)), ("|O", (1,))]
)
def test_an_array_that_lies_or_holds_objects_is_refused(descr, shape):
    member = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="damaged"):
        read_model(repacked({"weights.npy": member.getvalue() + bytes(8)}))


def test_compressed_members_are_never_unpacked():
    with pytest.raises(InputError, match="compressed"):
        read_model(repacked({}, zipfile.ZIP_DEFLATED))


def test_object_arrays_are_not_pickled(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        write_model(tmp_path / "model.lw", "crf", {}, {"bad": np.array([{}])})
    assert list(tmp_path.iterdir()) == []
