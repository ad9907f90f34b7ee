import codecs

import pytest

from latticework.errors import InputError
from latticework.features.encoder import FeatureEncoder
from latticework.features.template import read_template

TEXT = "# words\nU00:%x[0,0]\n\nU01:%x[-1,0]/%x[0,1]\nB\n"
X = [[("a", "X"), ("b", "Y")]]
NAMES = ["U00:a", "U01:_B-1/X", "U00:b", "U01:a/Y"]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", " \t\n").encode(),
        TEXT.rstrip().encode(),
    ],
    ids=["plain", "bom", "crlf", "cr", "trailing-spaces", "no-final-newline"],
)
def test_files_as_people_save_them(tmp_path, data):
    path = tmp_path / "features.template"
    path.write_bytes(data)
    for template in (path, str(path), data.decode()):
        encoder, _ = FeatureEncoder.fit(X, template)
        assert encoder.attribute_names() == NAMES
        assert encoder.has_transitions
        assert encoder.template_text == data.decode()


def test_transitions_need_a_b_line():
    assert not FeatureEncoder.fit(X, "U:%x[0,0]")[0].has_transitions
    assert FeatureEncoder.fit(X)[0].has_transitions


def test_transitions_alone_give_no_attributes():
    encoder, matrix = FeatureEncoder.fit(X, "B\n")
    assert encoder.n_attributes == 0
    assert matrix.indptr.tolist() == encoder.transform(X).indptr.tolist() == [0, 0, 0]


def test_lines_that_share_an_id_share_attributes():
    encoder, matrix = FeatureEncoder.fit([["a", "b"]], "U:%x[0,0]\nU:%x[1,0]")
    assert encoder.attribute_names() == ["U:a", "U:b", "U:_B+1"]
    assert matrix.indices.tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("B01:%x[0,0]", "depend on the input"),
        ("u:%x[0,0]", "Wapiti"),
        ("*:%x[0,0]", "Wapiti"),
        ("U:%X[0,0]", "Wapiti"),
        ('U:%m[0,0,"^.?"]', "Wapiti"),
        ("U:%x[+1,0]", "Wapiti"),
        ("U:%x[@1,0]", "Wapiti"),
        ("U:%x[0,0] # the word", "comment"),
        ("U:%x[0, 0]", "no spaces"),
        ("U:%x[0,-1]", "does not start a macro"),
        ("U:%lower[0,0]", "does not start a macro"),
        ("U:100%", "does not start a macro"),
        ("U:%x[-9,0]", "from -8 to 8"),
        ("U:%x[0,2]", "cannot read the label"),
        ("word:%x[0,0]", "must start with U"),
        ("But IN O", "bare B"),
    ],
)
def test_a_bad_line_is_reported_with_its_place(tmp_path, line, message):
    path = tmp_path / "bad.template"
    path.write_text(f"# first\nU:%x[0,0]\n{line}\n")
    with pytest.raises(InputError, match=rf"bad\.template, line 3: .*{message}"):
        FeatureEncoder.fit(X, path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"# nothing\n", "is empty"),
        ("B\nUé:%x[0,0]".encode("latin-1"), "line 2: .*UTF-8"),
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.encode("utf-16-le"), "UTF-8"),
    ],
)
def test_an_unusable_file_is_reported(tmp_path, data, message):
    path = tmp_path / "bad.template"
    path.write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_template(path)


def test_a_missing_file_is_reported(tmp_path):
    with pytest.raises(InputError, match="absent: cannot read the template"):
        read_template(tmp_path / "absent")


def test_a_template_is_a_path_or_text():
    with pytest.raises(ValueError, match="a path or the text"):
        read_template(["U:%x[0,0]"])


def test_a_template_is_refused_for_ready_made_features():
    with pytest.raises(InputError, match="a template applies to words"):
        FeatureEncoder.fit([[["a", "X"]]], TEXT)
