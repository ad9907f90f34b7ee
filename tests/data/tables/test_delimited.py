import pytest

from latticework import read_table
from latticework.data.tables.delimited import Csv
from latticework.data.tables.schema import Request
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
        ("Trees\nBy: Ada\n\n" + CLEAN, "line 1: this looks like a title"),
        ("Trees\nsize;kind\n1;oak\n", "line 1: this looks like a title"),
        ("1 2 3\n4 5 6\n", "line 1: there is no column but the labels"),
        ("\n", "no rows"),
    ],
)
def test_a_fault_has_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


COLOURS = "blue,big,no\nred,small,yes\n" * 3
SPECTRA = "0.1,0.5,0.2,A\n0.3,0.1,0.9,B\n"


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        ("colour,size,sold\n" + COLOURS, 6),
        ("blue,big,yes\n" + COLOURS, 7),
        ("400.5,401.5,402.5,label\n" + SPECTRA, 2),
        ("0.5,0.7,0.2,B\n" + SPECTRA, 3),
        ("2019,2020,2021,price\n1,2,3,4\n", 1),
        ("Ada,1,x\nBo,2,y\nCy,3,x\n", 3),
        ("age,smoker,y\n30,smoker,a\n40,never,b\n", 2),
    ],
)
def test_the_rows_tell_a_header(read, text, n_rows):
    assert len(read(text, ignore=[0] if "Ada" in text else [])) == n_rows


@pytest.mark.parametrize(
    "text",
    [
        "teal,small,yes\n" + COLOURS,
        "400.5,401.5,402.5,class\n" + SPECTRA,
        "400.5,412,460,class\n" + SPECTRA * 2,
        "0,1,2\n5,6,7\n",
    ],
)
def test_a_doubt_about_the_header_is_refused_and_the_flags_settle_it(read, text):
    with pytest.raises(InputError, match=r"line 1: .* Give --header or --no-header"):
        read(text)
    assert len(read(text, header=False)) == len(read(text, header=True)) + 1 == text.count("\n")


def test_a_first_row_with_a_missing_value_is_no_header(read):
    with pytest.raises(InputError, match="line 1: the column '0' has 'NA', a missing value"):
        read("NA,1,a\n2,3,a\n4,5,b\n")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234", "12.000", "950"], {"decimal": "comma"}, [1234, 12000, 950]),
        (["1.234", "12.000", "950"], {"decimal": "point"}, [1.234, 12, 950]),
        (["1.234", "1.200.000", "950"], {}, [1234, 1200000, 950]),
        (["1.234", "-12.000,5", "0,5"], {}, [1234, -12000.5, 0.5]),
        (["1.234", "12.000", "0.950"], {}, [1.234, 12, 0.95]),
        (["1,234", "12,000.25", "950"], {}, [1234, 12000.25, 950]),
    ],
)
@pytest.mark.parametrize("separator", ";\t,")
def test_thousands_and_decimal_marks(read, separator, cells, options, expected):
    rows = "".join(f'"{cell}"{separator}"{cell}"\n' for cell in cells)
    table = read(f"x{separator}y\n{rows}", **options)
    assert table.X.ravel().tolist() == table.y.tolist() == expected


@pytest.mark.parametrize("text", ["a;y\n1.234;x\n950;x\n", "a\ty\n7\t12.000\n", 'a,y\n"1,234",x\n'])
def test_a_mark_that_may_group_thousands_is_refused(read, text):
    with pytest.raises(InputError, match=r"line 2: .* Give --decimal point or --decimal comma"):
        read(text)


def test_a_later_file_falls_back_on_the_mark_of_training(read):
    train = read("a;y\n0,5;x\n")
    assert read("a;y\n1.234;x\n", like=train).X.tolist() == [[1234]]
    assert read("a;y\n1.234;x\n0.5;x\n", like=train).X.tolist() == [[1.234], [0.5]]


@pytest.mark.parametrize("blank", ["NA", "n/a", "#N/A", "NULL", "-"])
def test_among_numbers_na_is_no_label(read, blank):
    text = f"size,label\n1.0,0\n3.1,1\n2.0,{blank}\n"
    with pytest.raises(InputError, match=r"line 4: the row has no label.* in --categorical"):
        read(text)
    train = read(text, categorical=["label"])
    assert train.y.tolist() == read(text, like=train).y.tolist() == ["0", "1", blank]
    assert read(f"size,label\n2,{blank}\n", like=read("size,label\n1,0\n")).y is None


def test_labels_that_differ_only_as_text_stay_apart(read):
    assert read("x,label\n1,1.1\n2,1.10\n3,1.2\n").y.tolist() == ["1.1", "1.10", "1.2"]
    assert len(set(read(f"x,label\n1,{2**53}\n2,{2**53 + 1}\n").y)) == 2
    assert read("x,label\n1,1.1\n3,1.2\n").y.tolist() == [1.1, 1.2]


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"ignore": ["width"]}, "--ignore"),
        ({"ignore": [1]}, "--ignore"),
        ({"categorical": ["width"]}, "--categorical"),
        ({"label_column": "height"}, "--label-column"),
        ({"labels": 1}, "--labels"),
    ],
)
def test_an_option_that_contradicts_like_is_refused(read, options, flag):
    with pytest.raises(InputError, match=f"Take that out of {flag}|Leave {flag} out"):
        read(CLEAN, like=read(CLEAN), **options)
    assert read(CLEAN, like=read(CLEAN)).X.tolist() == X


def test_ignore_works_beside_like(read):
    train = read("id,width,height,kind\nx1,1,2,oak\n", ignore=["id"])
    assert read(CLEAN, like=train, ignore=["id"]).X.tolist() == X
    assert read("note,height,width\nx,2,1\n", like=train, ignore=[0]).X.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="there is no column 'nose'"):
        read("note,height,width\nx,2,1\n", like=train, ignore=["nose"])
    nameless = read("1,2,a\n3,4,a\n")
    assert read("9,5,6,a\n", like=nameless, ignore=[0]).X.tolist() == [[5, 6]]
    train = read("9,1,2,a\n8,3,4,a\n", ignore=[0])
    for text in "7,5,6,a\n", "7,5,6\n":
        assert read(text, like=train, ignore=[0]).X.tolist() == [[5, 6]]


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
