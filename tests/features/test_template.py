import codecs
import io

import pytest

from latticework import CRF, load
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
        ("B01:%x[0,2]", "cannot read the label"),
        ("u:%x[0,0]", "Wapiti"),
        ("*:%x[0,0]", "Wapiti"),
        ("U:%X[0,0]", "Wapiti"),
        ('U:%m[0,0,"^.?"]', "Wapiti"),
        ("U:%x[+1,0]", "Wapiti"),
        ("U:%x[@1,0]", "Wapiti"),
        ("U:%x[0,0] # the word", "comment"),
        ("U:%x[0, 0]", "no spaces"),
        ("U:%x[0,-1]", "does not start a macro"),
        ("U:%upper[0,0]", "does not start a macro"),
        ("U:100%", "does not start a macro"),
        ("U:%x[-9,0]", "from -8 to 8"),
        ("U:%x[0,2]", "cannot read the label"),
        ("word:%x[0,0]", "must start with U"),
        ("But IN O", "bare B"),
        ("U01:lower[0]", r"has lower\[0\], which is no macro"),
        ("U:word[-1]/word[0]", r"has word\[-1\], "),
        ("U:lower[-4..-1]", "no macro"),
        ("U:lower[0]=dogs", "no macro"),
        ("U:x[0,0]", r"has x\[0,0\], "),
        ("U:$x[0, 0]", "no macro"),
        ("U:%x[-1,0]/x[0,0]", r"has x\[0,0\], "),
        ("U:x[-1,0]/%x[0,0]", r"has x\[-1,0\], "),
        ("U:%x[-1,0]/shape[0]/%x[1,0]", r"has shape\[0\], "),
        ("U01:suffix3", "has suffix3, "),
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


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("U:bias", "U:bias"),
        ("U:word[0]=%x[0,0]", "U:word[0]=a"),
        ("Uw[0]|w[1]:%x[0,0]/%x[1,0]", "Uw[0]|w[1]:a/b"),
        ("U[0]%x[0,0]", "U[0]a"),
        ("U:%x[0,0]|pos[0]=%x[0,1]", "U:a|pos[0]=X"),
        ("U:[%x[0,0]]", "U:[a]"),
        ("Uword:%x[0,0]:word", "Uword:a:word"),
    ],
)
def test_a_name_may_look_like_a_view(line, name):
    assert FeatureEncoder.fit(X, f"{line}\n")[0].attribute_names()[0] == name


def test_the_remedies_for_a_view_in_a_template_work():
    words, y = [["Ada", "ran"], ["ran", "Ada"]], [["P", "O"], ["O", "P"]]
    with pytest.raises(InputError, match=r"line 1: .*Write %x.* name a view, as in %lower"):
        CRF(template="U01:lower[0]").fit(words, y)
    assert CRF(template="U01:%x[0,0]").fit(words, y).predict(words) == y
    CRF(template="U01:%lower[0,0]").fit(words, y).save(file := io.BytesIO())
    assert load(file.getvalue()).predict([["RAN", "ADA"]]) == [["O", "P"]]
    assert "U:lower[0]=ada" in FeatureEncoder.fit(words)[0].attribute_names()


def test_a_saved_model_with_a_view_in_its_template_still_opens(tmp_path, monkeypatch):
    y = [["P", "O"]]
    with monkeypatch.context() as as_released:
        as_released.setattr("latticework.features.template._idle_term", lambda line: None)
        crf = CRF(template="U00:%x[0,0]\nU01:lower[0]\n").fit(X, y)
        crf.save(tmp_path / "old.lw")
    assert load(tmp_path / "old.lw").predict_marginals(X) == crf.predict_marginals(X)


def test_a_missing_file_is_reported(tmp_path):
    with pytest.raises(InputError, match="absent: cannot read the template"):
        read_template(tmp_path / "absent")


def test_a_template_is_a_path_or_text():
    with pytest.raises(ValueError, match="a path or the text"):
        read_template(["U:%x[0,0]"])


def test_a_template_is_refused_for_ready_made_features():
    with pytest.raises(InputError, match="a template applies to words"):
        FeatureEncoder.fit([[["a", "X"]]], TEXT)


def test_a_template_names_the_views_of_any_column():
    template = "U:%shape[-1,0]/%suffix2[0,1]\nB:%lower[0,0]\n"
    crf = CRF(template=template, keep_names=True).fit(
        [[("Ada", "NNP"), ("RAN", "VBD")]], [["P", "O"]]
    )
    assert {name for name, _ in crf.state_features_} == {"U:_B-1/np", "U:Aa/bd", "B:ran"}
