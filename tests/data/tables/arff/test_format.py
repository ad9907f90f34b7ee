import numpy as np
import pytest
from scipy import sparse
from scipy.io import arff

from latticework import read_table
from latticework.data.tables.arff.format import Arff
from latticework.data.tables.arff.syntax import quote
from latticework.data.tables.schema import Request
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
MARKS = " ,{}%'\"\\\t\n?é"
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
        (HEADER + ",0,dark,0\n", "line 8: .* a missing value"),
        (HEADER + "1,0,dark,0,{-1}\n", "line 8: the row's weight"),
        (HEADER + "1,0,pale,0\n", "line 8: .* 'pale', which is not among its declared values"),
        (HEADER + "1,0,dark,0\n1,?,dark,0\n", r"line 9: the label 'a' is '\?'"),
        *(
            (f"{HEADER}{{}}\n{row}\n", "line 9: a sparse row")
            for row in ("{4 1}", "{-1 1}", "{0 1,0 2}", "{0}", "{0 1", "{0 1},{2 dark}", "1,0")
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


PONDS = "@relation ponds\n@attribute depth numeric\n@attribute bed {mud,sand}\n"
PONDS += "@attribute kind {wild,dug}\n@data\n"
PLANTS = "@attribute edible {0,1}\n@attribute climbs {0,1}\n", "@attribute height numeric\n"


@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        ("1.5 mud wild\n2 sand dug\n", None),
        ("1.5, mud 'wild',\n2\tsand  dug\n", None),
        ("1.5,mud,wild,{3}\n2,sand,dug\n", [3, 1]),
        ("1.5 mud wild { 0.5 } % note\n2,sand,'dug'{2}\n", [0.5, 2]),
        ("{0 1.5}, {3}\n{0 2 1 sand 2 dug}\n", [3, 1]),
    ],
)
@pytest.mark.parametrize("header", [PONDS, PONDS.replace(",", " ")])
def test_spaces_separate_and_a_row_may_have_a_weight(read, file_with, header, rows, weights):
    table = read(header + rows)
    assert table.X.toarray().tolist() == [[1.5, 1, 0], [2, 0, 1]]
    assert table.y.tolist() == ["wild", "dug"]
    assert np.array_equal(table.weights, weights)
    reader = Arff(file_with(header + rows, "in.arff"), "utf-8", Request(keep_text=True))
    reader.read()
    after = read(reader.annotate(["dug", "wild"]))
    assert (after.y.tolist(), (after.X != table.X).nnz) == (["dug", "wild"], 0)
    assert np.array_equal(after.weights, weights)


def test_escapes_are_those_of_java(read):
    values = r"'a\tb'", "atb", r"'\101\n\%'", r'"it\'s\\"'
    text = f"@attribute x real\n@attribute kind {{{','.join(values)}}}\n@data\n"
    table = read(text + "".join(f"1,{value}\n" for value in values))
    assert table.y.tolist() == ["a\tb", "atb", "A\n%", "it's\\"]


@pytest.mark.parametrize("seed", range(20))
def test_any_quoted_values_come_back(read, seed):
    rng = np.random.default_rng(seed)
    values = [f"v{''.join(rng.choice(list(MARKS), 5))}{k}" for k in range(3)]
    gap, quoted = rng.choice([",", " ", ", ", "\t"]), list(map(quote, values))
    text = f"@attribute x real\n@attribute kind {{{gap.join(quoted)}}}\n@data\n"
    rows = [f"1{gap}{quoted[0]}", f"{{1 {quoted[1]}}}", f"1{gap}{quoted[2]}{gap}{{2}}"]
    table = read(text + "\n".join(rows))
    assert (table.y.tolist(), table.weights.tolist()) == (values, [1, 1, 2])


@pytest.mark.parametrize(
    "rows", ["1.5,mud,wild\n?,sand,dug\n2,?,dug\n", "{0 1.5}\n{0 ?,1 sand,2 dug}\n2 ? dug\n"]
)
def test_a_missing_number_is_the_training_mean_and_a_missing_category_is_none(read, rows):
    train = read(PONDS + rows)
    assert train.X.toarray().tolist() == [[1.5, 1, 0], [1.75, 0, 1], [2, 0, 0]]
    test = read(PONDS + "?,?,wild\n9,mud,dug\n", like=train)
    assert test.X.toarray().tolist() == [[1.75, 0, 0], [9, 1, 0]]


def test_rows_whose_class_is_missing_are_left_out_with_a_count(read):
    with pytest.warns(UserWarning, match="line 7: left out 2 rows whose label is"):
        table = read(PONDS + "1,mud,wild\n2,mud,?,{5}\n{0 3,2 ?}\n4,sand,dug,{2}\n")
    assert (table.X.toarray()[:, 0].tolist(), table.weights.tolist()) == ([1, 4], [1, 2])
    assert table.y.tolist() == ["wild", "dug"]


@pytest.mark.parametrize(
    "text",
    [
        f"@relation 'plants: -C 2'\n{''.join(PLANTS)}@data\n1,0,0.3\n0,1,2.5\n",
        f"@RELATION 'p:-C -2 -split-number 1'\n{''.join(PLANTS[::-1])}@data\n0.3,1,0\n2.5,0,1\n",
    ],
)
def test_meka_names_its_labels_in_the_relation(read, text):
    table = read(text)
    assert (table.label_names, table.y.tolist()) == (["edible", "climbs"], [[1, 0], [0, 1]])
    one = read(text, label_column="climbs")
    assert (table.X.tolist(), one.X.tolist(), one.y.tolist()) == ([[0.3], [2.5]],) * 2 + ([0, 1],)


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
