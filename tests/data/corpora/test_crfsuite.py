import pytest

import latticework as lw


def test_escapes_weights_and_repeats(file_with):
    text = "@weight:2.5\r\n\\:\tt=12\\:30\t\ta b:-0.5\tx\tx:\r\n:\tc\\\\d\\e\n\n\nO\n"
    corpus = lw.read_corpus(file_with(text), format="crfsuite")
    assert corpus.tokens == [[{"t=12:30": 1, "a b": -0.5, "x": 2}, {"c\\d\\e": 1}], [{}]]
    assert (corpus.labels, corpus.weights) == ([[":", ":"], ["O"]], [2.5, 1])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("O\tword:hello", "weight"),
        ("O\ta:nan", "finite"),
        ("O a b", "no tab"),
        ("@weight:x", "weight"),
    ],
)
def test_a_fault_has_its_line(file_with, row, message):
    with pytest.raises(lw.InputError, match=f"line 2: .*{message}"):
        lw.read_corpus(file_with(f"O\ta\n{row}\n"), format="crfsuite")


@pytest.mark.parametrize(
    "text", ["B,w=a,len:3\nO,w=b\n", "B;w=a\n", "Export\n\nB\tw=a\n", "```\nB\tw=a\n```\n"]
)
def test_a_title_or_another_separator_is_refused(tmp_path, text):
    (path := tmp_path / "items.txt").write_text(text)
    with pytest.raises(lw.InputError, match=r"line 1: the row has no tab.*or delete a title"):
        lw.read_corpus(path, format="crfsuite")


def test_a_token_may_have_no_attributes(tmp_path):
    (path := tmp_path / "items.txt").write_text("@weight:2\nB\t\nO\nO\tw= \n")
    corpus = lw.read_corpus(path, format="crfsuite")
    assert (corpus.tokens, corpus.labels) == ([[{}, {}, {"w= ": 1.0}]], [["B", "O", "O"]])
