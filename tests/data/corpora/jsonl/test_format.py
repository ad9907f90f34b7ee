import json

import numpy as np
import pytest

from latticework import Corpus, read_corpus
from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.jsonl.format import JsonLines
from latticework.errors import InputError

FIRST = '{"tokens": ["a"], "labels": ["O"]}\n'


@pytest.fixture
def read(file_with):
    def read(*records, **options):
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
        return read_corpus(file_with("\n".join(lines), "a.jsonl"), **options)

    return read


def test_words_with_integer_and_missing_labels(read):
    corpus = read({"tokens": ["a\u2028", "b c"], "labels": [0, None]}, {"tokens": [], "labels": []})
    assert corpus == Corpus([["a\u2028", "b c"], []], [[0, None], []])


def test_further_columns_make_tuples(read):
    corpus = read({"tokens": ["He", "runs"], "columns": [["PRP", "VBZ"]]})
    assert corpus == Corpus([[("He", "PRP"), ("runs", "VBZ")]], [[None, None]])


def test_arrays_of_strings_are_attributes(read):
    assert read({"tokens": [["w=a", "bias"], []]}).tokens == [[["w=a", "bias"], []]]


def test_arrays_of_numbers_are_the_rows_of_a_matrix(read):
    (matrix,) = read({"tokens": [[1, 2.5], [3, 4]]}).tokens
    np.testing.assert_array_equal(matrix, np.array([[1, 2.5], [3, 4]]), strict=True)


def test_objects_are_features_with_dense_vectors(read):
    plain = {"w": "a", "n": 2, "upper": True, "affixes": ["x", "y"], "none": []}
    ((token,),) = read({"tokens": [plain | {"deep": {"v": [1, 0.5]}}]}).tokens
    np.testing.assert_array_equal(token.pop("deep")["v"], np.array([1, 0.5]), strict=True)
    assert token == plain


def test_labels_under_another_key_with_a_marker(read):
    record = {"tokens": ["a", "b"], "ner_tags": [3, -100]}
    assert read(record, label_column="ner_tags", unlabelled="-100").labels == [[3, None]]
    with pytest.raises(InputError, match=r"keys tokens, ner_tags.*--label-column"):
        read(record, has_labels=True)
    with pytest.raises(InputError, match='line 1: there is no "tags"'):
        read(record, label_column="tags")


def test_labels_that_start_late_are_not_dropped(read):
    with pytest.raises(InputError, match='line 2: it has "labels"'):
        read({"tokens": ["a"]}, {"tokens": ["a"], "labels": ["O"]})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"tokens": ["a"', "not JSON at column 16"),
        ('[["a", "O"]]', 'no "tokens" array'),
        ('{"terms": ["Rome"]}', 'no "tokens" array'),
        ('{"tokens": ["a"], "label": ["O"]}', 'no "labels"'),
        ('{"tokens": ["a", "b"], "labels": ["O"]}', '2 tokens, but "labels" has 1'),
        ('{"tokens": ["a"], "labels": [[0, 1, "LOC"]]}', "strings or integers"),
        ('{"tokens": ["a"], "labels": [true]}', "strings or integers"),
        ('{"tokens": ["a"], "labels": [""]}', "empty string"),
        ('{"tokens": ["a"], "labels": [1]}', "mix strings and integers"),
        ('{"tokens": ["a", 7]}', "all strings"),
        ('{"tokens": [[1], [1, 2]]}', "of one length"),
        ('{"tokens": [{}]}', "objects, but line 1 has words"),
        ('{"tokens": ["a"], "columns": ["DT"]}', "one string per token"),
        ('{"tokens": [{"x": null}]}', "'x' is null"),
        ('{"tokens": [{"x": NaN}]}', "finite"),
        ('{"tokens": [{"x": [1e999]}]}', "finite"),
        ('{"tokens": [{"x": [1, "a"]}]}', "only strings or only numbers"),
        pytest.param("[" * 100_000, "too deeply|JSON", id="deep nesting"),
    ],
)
def test_a_bad_record_names_its_line(file_with, line, message):
    with pytest.raises(InputError, match=rf"a\.jsonl, line 3: .*({message})"):
        read_corpus(file_with(f"{FIRST}\n{line}\n", "a.jsonl"))


def annotated(path, confidences):
    jsonl = JsonLines(path, "utf-8", Layout())
    return "".join(jsonl.annotate(block, ["É"], confidences) for block in jsonl.read())


def test_annotation_keeps_the_spelling_of_the_input(file_with):
    path = file_with('{"id":1.10,"tokens":["é"]} \r\n\r\n')
    assert annotated(path, [0.123456]) == (
        '{"id":1.10,"tokens":["é"], "predicted": ["É"], "confidences": [0.1235]} \r\n\r\n'
    )


def test_annotation_replaces_an_earlier_prediction(file_with):
    path = file_with('{"tokens": ["a"], "predicted": ["O"], "confidences": [1], "id": 7}')
    assert json.loads(annotated(path, None)) == {"tokens": ["a"], "predicted": ["É"], "id": 7}
