import pytest

from latticework.data import read_table
from latticework.data.delimited import Csv
from latticework.data.schema import Request
from latticework.errors import InputError

CLEAN = "width,height,kind\n1.5,2,oak\n3,-4,NA\n0.25,6,oak\n"
X = [[1.5, 2], [3, -4], [0.25, 6]]


@pytest.fixture
def read(file_with):
    return lambda text, **options: read_table(file_with(text, "a.csv"), **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n\r\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        '"","width","height","kind"\n"7",1.5,2,"oak"\n"8",3,-4,"NA"\n"9",0.25,6,"oak"',
        "label,width,height\noak,1.5,2\nNA,3,-4\noak,0.25,6\n",
        CLEAN.partition("\n")[2],
    ],
)
def test_spellings_of_one_file(read, text):
    table = read(text)
    assert (table.X.tolist(), table.y.tolist()) == (X, ["oak", "NA", "oak"])


def test_columns_are_matched_by_name(read):
    test = read("kind,height,width\n7,2,1\n", like=read(CLEAN))
    assert (test.X.tolist(), test.y.tolist()) == ([[1, 2]], ["7"])
    assert read("height,width\n2,1\n", like=test).y is None
    with pytest.warns(UserWarning, match="did not have the column 'id'"):
        assert read("id,height,width\nx,2,1\n", like=test).X.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="line 1: it lacks the column 'height'"):
        read("width,kind\n1,oak\n", like=test)


def test_columns_without_names_are_matched_by_position(read):
    train = read("a,1,2\nb,3,4\n", label_column=0)
    assert read("5,6\n", like=train).X.tolist() == [[5, 6]]
    assert read("b,5,6\n", like=train).y.tolist() == ["b"]
    with pytest.raises(InputError, match="1 column, but the training file had 2"):
        read("5\n", like=train)


def test_words_get_a_feature_for_each_value(read):
    text = "id,colour,size,floor,y\nx1,red,2,1,0\nx2,blue,3,2,1\n"
    train = read(text, ignore=["id"], categorical=["floor"])
    assert train.feature_names == ["colour=blue", "colour=red", "size", "floor=1", "floor=2"]
    assert train.X.toarray().tolist() == [[0, 1, 2, 1, 0], [1, 0, 3, 0, 1]]
    with pytest.warns(UserWarning, match="line 2: the training file had no 'pink'"):
        test = read("floor,size,colour\n2,5,pink\n1,6,red\n", like=train)
    assert test.X.toarray().tolist() == [[0, 0, 5, 0, 1], [0, 1, 6, 1, 0]]


@pytest.mark.parametrize("rows", ["red,a\nRED,a\n", "red,é\nred,e\u0301\n", "red,a\nred,a.\n"])
def test_values_that_look_alike_get_a_warning(read, rows):
    with pytest.warns(UserWarning, match="look alike, but count as two"):
        read(f"colour,y\n{rows}")


def test_label_types(read):
    assert read("x,y\n1,+1\n1,1.0\n").y.tolist() == [1, 1]
    assert read("x,y\n1,007\n1,7\n").y.tolist() == ["007", "7"]
    assert read("x;y\n1;0,5\n").y.tolist() == [0.5]


@pytest.mark.parametrize("labels", [-2, ["b", "a"]])
def test_several_labels(read, labels):
    table = read("a,b,x\n1,FALSE,5\n0,TRUE,6\n", labels=labels)
    assert (table.label_names, table.y.tolist()) == (["a", "b"], [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,2\n", "line 5: the row has 2 values"),
        (CLEAN + "1,,oak\n", "line 5: the column 'height' has '', a missing value"),
        (CLEAN + "NaN,1,oak\n", "line 5: the column 'width' has 'NaN', a missing value"),
        (CLEAN + "1e999,1,oak\n", "line 5: .* not finite"),
        (CLEAN + "1,tall,oak\n", "line 5: the column 'height' has 'tall'"),
        (CLEAN + "1,2,\n", "line 5: the row has no label"),
        (CLEAN + '1,2,"oak\n1,2,oak\n', "line 5: the row is not CSV"),
        ('a,b,y\n1,2,"two\nlines"\n$3,1,x\n', r"line 4: the column 'a' has '\$3'"),
        ("a;y\n1,234;x\n", "line 2: the column 'a' has '1,234'"),
        ("a,a,y\n1,2,3\n", "line 1: there are 2 columns named 'a'"),
        ("0,1,2\n5,6,7\n", "line 1: .* --header or --no-header"),
        ("My trees,,\n" + CLEAN, "line 1: this looks like a title"),
        ("1 2 3\n4 5 6\n", "line 1: there is no column but the labels"),
        ("\n", "no rows"),
    ],
)
def test_a_fault_has_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_option_of_another_format_is_refused(read):
    with pytest.raises(InputError, match="--first-index does not apply to csv"):
        read(CLEAN, first_index=0)


def test_predictions_are_a_new_column_of_text(file_with):
    path = file_with('x;y\r\n1,5;"a\nb"\r\n\r\n2;c', "a.csv")
    reader = Csv(path, "utf-8", Request(keep_text=True))
    reader.read()
    assert reader.annotate(["p;q", "=A1"], [0.25, 1.0]) == (
        'x;y;predicted;confidence\r\n1,5;"a\nb";"p;q";0,25\r\n\r\n2;c;\'=A1;1,0'
    )
