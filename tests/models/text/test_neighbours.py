"""Data of other libraries. spaCy and `datasets` are large, so stand-ins for them run too."""

from types import SimpleNamespace

import pandas as pd
import pytest

import latticework as lw
from tests.models.text.test_strings import SPANS, TEXTS, copies, triples

NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
WORDS = [["Ada", "Byron", "left", "Rome"], ["Rome", "met", "Ada"], ["NA", "said", '"']] * 3
NUMBERS = [[1, 2, 0, 3], [3, 0, 1], [1, 0, 0]] * 3
TAGS = [[NAMES[number] for number in numbers] for numbers in NUMBERS]


@pytest.fixture(scope="module")
def reference():
    return lw.CRF().fit(WORDS, TAGS)


@pytest.mark.parametrize("names", [NAMES, dict(enumerate(NAMES))])
def test_integers_with_names_are_the_same_model_in_other_words(reference, names):
    crf = lw.CRF(label_names=names).fit(WORDS, NUMBERS, dev=(WORDS, NUMBERS))
    assert (crf.objective_, crf.history_[-1]["dev_f1"]) == (reference.objective_, 1)
    assert crf.score(WORDS, NUMBERS) == 1
    for each in copies(crf):
        assert (each.tag_scheme_, each.classes_) == ("IOB2", [3, 1, 2, 0])
        assert each.predict(WORDS) == NUMBERS
        assert each.predict_spans(WORDS) == reference.predict_spans(WORDS)
        assert each.predict_text(["Ada left"]) == reference.predict_text(["Ada left"])
        assert each.predict_kbest(WORDS, 1)[0][0].labels == NUMBERS[0]
        assert (
            each.predict_marginals(WORDS)[0][1][2]
            == reference.predict_marginals(WORDS)[0][1]["I-PER"]
        )
        assert each.log_probability(WORDS, NUMBERS) == reference.log_probability(WORDS, TAGS)
        assert each.predict([["Ada"]], pinned=[[3]]) == [[3]]


def test_names_serve_the_other_taggers_and_the_scores():
    for tagger in lw.SearchTagger, lw.StructuredPerceptron:
        model = tagger(label_names=NAMES).fit(
            WORDS, [[-100, *y[1:]] for y in NUMBERS[:3]] + NUMBERS[3:]
        )
        assert model.predict(WORDS) == NUMBERS
        assert triples(model.predict_text(["Ada Byron left"])) == [[(0, 9, "PER")]]
    assert lw.metrics.evaluate([[1, 2, 3]], [[1, 0, 3]], label_names=NAMES).as_dict()["f1"] == 0.5


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"label_names": NAMES[:3]}, "no name for the label 3"),
        ({"label_names": "O,B-PER"}, "a list of strings"),
        ({"label_names": ["O"] * 4}, "a name twice"),
        ({"label_names": NAMES, "structure": "multiclass"}, "only to tags"),
    ],
)
def test_bad_names_are_refused(settings, problem):
    with pytest.raises(ValueError, match=problem):
        lw.CRF(**settings).fit(WORDS, NUMBERS)


def check_whole(data, reference, *column):
    crf = lw.CRF().fit(data, *column, dev=(data, *column) if column else data)
    assert (crf.objective_, crf.history_[-1]["dev_f1"]) == (reference.objective_, 1)
    assert crf.predict(data) == TAGS
    assert crf.score(data, *column) == 1


def test_frames_have_a_sequence_a_text_or_a_token_on_each_row(reference):
    by_sequence = pd.DataFrame({"tokens": WORDS, "labels": TAGS}, index=range(9, 0, -1))
    check_whole(by_sequence, reference)
    check_whole(by_sequence.rename(columns={"labels": "gold"}), reference, "gold")
    assert lw.CRF().fit(by_sequence.tokens, by_sequence.labels).objective_ == reference.objective_
    by_token = by_sequence.explode(["tokens", "labels"]).rename_axis("Sentence #").reset_index()
    check_whole(by_token, reference)
    texts = pd.DataFrame({"text": TEXTS, "spans": SPANS}, index=range(5, 17))
    for crf in lw.CRF().fit(texts), lw.CRF().fit(texts.text, texts.spans):
        assert triples(crf.predict_text(texts)) == triples(crf.predict_text(texts.text)) == SPANS


def test_a_missing_value_in_a_frame_is_refused(reference):
    rows = pd.DataFrame({"sentence": 1, "word": ["a", None], "tag": "O"})
    with pytest.raises(ValueError, match="the frame as CSV, line 3: the token is empty"):
        lw.CRF().fit(rows)
    with pytest.raises(ValueError, match="text 1 is nan"):
        reference.predict_text(pd.Series(["a", float("nan")]))


class Dataset(SimpleNamespace):
    __module__ = "datasets.arrow_dataset"
    column_names = ("tokens", "pos_tags", "ner_tags")

    def __iter__(self):
        return (
            {"tokens": x, "pos_tags": [0] * len(x), "ner_tags": y}
            for x, y in zip(WORDS, NUMBERS, strict=True)
        )


def data_set(is_real):
    names = {"pos_tags": ["X"], "ner_tags": NAMES}
    if not is_real:
        lists = {key: SimpleNamespace(feature=SimpleNamespace(names=names[key])) for key in names}
        return Dataset(features={"tokens": None, **lists})
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_list(list(Dataset()))
    for key, own in names.items():
        data = data.cast_column(key, datasets.Sequence(datasets.ClassLabel(names=own)))
    return data


@pytest.mark.parametrize("is_real", [False, True])
def test_a_data_set_brings_its_label_names(reference, is_real):
    check_whole(data := data_set(is_real), reference)
    assert lw.read_corpus(data, label_column="pos_tags").labels[1] == ["X"] * 3
    if is_real:
        crf = lw.CRF(label_names=NAMES).fit(data["tokens"], data["ner_tags"])
        assert crf.predict(data["tokens"]) == NUMBERS


class Doc(list):
    vocab = ents = None

    @property
    def text(self):
        return " ".join(token.text for token in self)


def doc_of(words, tags, is_real):
    if is_real:
        spacy = pytest.importorskip("spacy")
        return spacy.tokens.Doc(spacy.vocab.Vocab(), words, ents=tags, tags=["X"] * len(words))
    pairs = zip(words, tags, strict=True)
    return Doc(SimpleNamespace(text=w, ent_iob_=t[:1], ent_type_=t[2:], tag_="X") for w, t in pairs)


@pytest.mark.parametrize("is_real", [False, True])
def test_docs_bring_their_tokens_and_entities(reference, is_real):
    docs = [doc_of(*pair, is_real) for pair in zip(WORDS, TAGS, strict=True)]
    check_whole(docs, reference)
    assert lw.CRF().fit(docs, TAGS).objective_ == reference.objective_
    assert triples(reference.predict_text(docs[:1])) == [[(0, 9, "PER"), (15, 19, "LOC")]]
    assert lw.read_corpus(docs, label_column="tag").labels[1] == ["X"] * 3
    assert lw.read_corpus([doc_of(["a", "b"], ["", "O"], is_real)]).labels == [[None, "O"]]
    if is_real:
        assert lw.read_corpus(docs, nested=True).labels[0] == [(0, 2, "PER"), (3, 4, "LOC")]


def test_a_model_whose_file_was_read_with_names_scores_integers_too():
    records = [{"tokens": x, "labels": y} for x, y in zip(WORDS, NUMBERS, strict=True)]
    crf = lw.CRF().fit(lw.read_corpus(records, label_names=NAMES))
    assert crf.score(WORDS, NUMBERS) == crf.score(lw.read_corpus(records)) == 1
