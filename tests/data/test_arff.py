import numpy as np
import pytest
from scipy import sparse
from scipy.io import arff

from latticework.data import read_table
from latticework.data.arff import Arff
from latticework.data.schema import Request
from latticework.errors import InputError

HEADER = """\
% Two labels, of which the second counts 1 as its first value.
@RELATION 'a b'
@attribute 'leaf width' REAL
@attribute a {0,1}
@attribute shade {dark, 'light, 50%'}
@attribute b{1,0}
@DATA
"""
DENSE = "1.5,1,dark,0 % note\n\n0, 0, 'light, 50%', 1\n0,0,dark,1\n"
SPARSE = "{3 0,0 1.5,1 1} % note\n\n{ 2 'light, 50%' }\n{}\n"
MIXED = "1.5,1,dark,0\n{2 'light, 50%'}\n{}"
XML = '<labels xmlns="http://x"><label name="b"><label name="a"/></label></labels>'


@pytest.fixture
def read(file_with):
    return lambda text, **options: read_table(file_with(text, "a.arff"), **options)


@pytest.mark.parametrize("rows", [DENSE, SPARSE, MIXED, SPARSE.replace("\n", "\r\n")])
def test_spellings_of_one_file(read, file_with, rows):
    table = read(HEADER + rows, labels=file_with(XML, "labels.xml"))
    assert table.feature_names == ["leaf width", "shade=dark", "shade=light, 50%"]
    assert table.X.toarray().tolist() == [[1.5, 1, 0], [0, 0, 1], [0, 1, 0]]
    assert (table.label_names, table.y.tolist()) == (["a", "b"], [[1, 0], [0, 1], [0, 1]])


def test_one_class(read):
    table = read(HEADER + SPARSE, label_column="shade", ignore=["b"])
    assert table.X.toarray().tolist() == [[1.5, 1], [0, 0], [0, 0]]
    assert table.y.tolist() == ["dark", "light, 50%", "dark"]


def test_labels_are_never_taken_for_features_silently(read):
    with pytest.raises(InputError, match="Name them with --labels"):
        read("@attribute x real\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n1,0,1\n")


def test_attributes_are_matched_by_name(read):
    train = read(HEADER + DENSE, labels=["a", "b"])
    names = "b {0,1}", "a {0,1}", "shade {'light, 50%',dark}", "'leaf width' real"
    test = read("".join(f"@attribute {n}\n" for n in names) + "@data\n1,0,dark,7\n", like=train)
    assert (test.X.toarray().tolist(), test.y.tolist()) == ([[7, 1, 0]], [[0, 1]])
    assert read(HEADER + "1,?,dark,?\n", like=train).y is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,0,dark\n", "line 8: the row has 3 values"),
        (HEADER + "?,0,dark,0\n", "line 8: .* a missing value"),
        (HEADER + "1,0,pale,0\n", "line 8: .* 'pale', which is not among its declared values"),
        (HEADER + "1,0,dark,0\n1,?,dark,0\n", r"line 9: the label 'a' is '\?'"),
        *(
            (f"{HEADER}{{}}\n{row}\n", "line 9: a sparse row")
            for row in ("{4 1}", "{-1 1}", "{0 1,0 2}", "{0}", "{0 1", "{0 1},{2}", "1,0")
        ),
        (HEADER.replace("REAL", "date"), "line 3: 'leaf width' is of the type date"),
        (HEADER.replace("@DATA", "1,0,dark,0"), "line 7: ARFF has"),
        (HEADER.replace("@DATA", ""), "no @data"),
        (HEADER.replace(" a {", " c {"), "it lacks the column 'a' that --labels names"),
    ],
)
def test_a_fault_has_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, labels=["a", "b"])


@pytest.mark.parametrize(
    ("xml", "message"), [("<a>\n<b", "line 2: it is not XML"), ("<a/>", "name")]
)
def test_a_fault_in_the_xml_names_it(read, file_with, xml, message):
    with pytest.raises(InputError, match=f"labels.xml.*{message}"):
        read(HEADER + DENSE, labels=file_with(xml, "labels.xml"))


@pytest.mark.parametrize("rows", [DENSE, SPARSE, MIXED])
def test_predictions_fill_in_the_labels(read, file_with, rows):
    path, predicted = file_with(HEADER + rows, "in.arff"), [[0, 1], [1, 0], [1, 1]]
    reader = Arff(path, "utf-8", Request(labels=["a", "b"], has_labels=False, keep_text=True))
    before, text = reader.read(), reader.annotate(predicted)
    after = read(text, labels=["a", "b"])
    assert (after.y.tolist(), (after.X != before.X).nnz) == (predicted, 0)
    assert text.startswith(HEADER)
    assert text.count("% note") == rows.count("% note")


def test_yeast_is_as_scipy_reads_it(data_file):
    path = data_file("yeast/yeast-test.arff")
    table = read_table(path, labels=data_file("yeast/yeast.xml"))
    expected = np.array(arff.loadarff(path)[0].tolist(), float)
    assert np.array_equal(np.hstack([table.X, table.y]), expected)


def test_bibtex_has_its_published_size(data_file):
    path = data_file("bibtex/bibtex-test.arff")
    table = read_table(path, labels=159)
    assert sparse.issparse(table.X)
    assert (table.X.shape, table.y.shape) == ((2515, 1836), (2515, 159))
    rows = path.read_text().partition("@data")[2]
    assert table.X.sum() + table.y.sum() == rows.count(" 1")
