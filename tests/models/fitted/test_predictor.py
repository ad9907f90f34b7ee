"""`load_predictor`, and the export of models on words."""

import json
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pycrfsuite
import pytest

import latticework as lw
from latticework.cli import main

SAMPLES = Path(__file__).parents[1] / "samples"
CORPUS = lw.read_corpus(Path(lw.__file__).parent / "datasets" / "recipes.conll")
X, Y, NEW = CORPUS.tokens[:60], CORPUS.labels[:60], [[], *CORPUS.tokens[60:90]]
TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]/%x[0,0]\nB"
TAGGERS = {
    "crf": lw.CRF(constrain_ends=False),
    "svm": lw.StructuredSVM(template=TEMPLATE),
    "perceptron": lw.StructuredPerceptron(tag_constraints=False),
    "latent-svm": lw.LatentSVM(template=TEMPLATE, n_states=2),
    "search": lw.SearchTagger(beam_size=3),
}
SERVE = """
import json, sys, latticework as lw
tags = [lw.load_predictor(path).predict(X) for path, X in json.load(sys.stdin)]
print(json.dumps([tags, sorted({"numba", "scipy", "sklearn"} & set(sys.modules))]))
"""


def dicts(sequences):
    return [[{"word": word, "size": len(word) / 5} for word in words] for words in sequences]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind, tagger in TAGGERS.items():
        tagger.fit(X, Y).save(folder / kind)
    lw.CRF(tag_constraints=False).fit(dicts(X), Y).save(folder / "dicts.crfsuite")
    return folder


def test_taggers_predict_alike_without_scikit_learn_scipy_or_numba(folder):
    calls = [(str(folder / kind), NEW) for kind in TAGGERS]
    calls.append((str(folder / "dicts.crfsuite"), dicts(NEW)))
    expected = [lw.load(path).predict(sequences) for path, sequences in calls]
    out = subprocess.check_output([sys.executable, "-c", SERVE], input=json.dumps(calls).encode())
    assert json.loads(out) == [expected, []]


def test_only_a_crf_has_probabilities_and_they_are_the_estimators(folder):
    predictor, crf = lw.load_predictor(folder / "crf"), TAGGERS["crf"]
    for method in "predict_marginals", "predict_spans", "predict_kbest":
        assert getattr(predictor, method)(NEW) == getattr(crf, method)(NEW)
        assert not hasattr(lw.load_predictor(folder / "svm"), method)
    assert predictor.log_probability(X, Y) == crf.log_probability(X, Y)
    assert pickle.loads(pickle.dumps(predictor)).predict(NEW) == crf.predict(NEW)


@pytest.mark.parametrize("name", ["classifier", "svm-classes", "parser", "neural"])
def test_any_other_model_gives_its_estimator(name):
    path = SAMPLES / f"{name}-v1.lw"
    assert type(lw.load_predictor(path)) is type(lw.load(path))


def test_a_damaged_file_or_a_needless_argument_is_refused(folder):
    content = (folder / "crf").read_bytes()
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load_predictor(content[:2000] + bytes([content[2000] ^ 1]) + content[2001:])
    with pytest.raises(lw.InputError, match="takes no task"):
        lw.load_predictor(content, task=object())


def one_by_one(predictor):
    methods = predictor.predict, predictor.predict_marginals, predictor.predict_spans
    return [[method([sequence])[0] for sequence in NEW] for method in methods]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_single_calls_agree_with_a_batch_in_threads_and_after_a_fork(folder):
    crf, predictor = TAGGERS["crf"], lw.load_predictor(folder / "crf")
    expected = [crf.predict(NEW), crf.predict_marginals(NEW), crf.predict_spans(NEW)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(one_by_one, [predictor] * 8)) == [expected] * 8
    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(
            target=lambda: sys.exit(one_by_one(predictor) != expected)
        )
        child.start()
        child.join()
        assert child.exitcode == 0


@pytest.mark.parametrize("template", [None, TEMPLATE, "U0:%x[0,0]"])
def test_crfsuite_tags_with_an_exported_model_and_its_attributes(template, tmp_path):
    crf = lw.CRF(template=template, constrain_ends=False).fit(X, Y)
    crf.save(tmp_path / "m.lw")
    crf.save(tmp_path / "m.crfsuite")
    sequences = [*X[:20], *NEW[1:]]
    attributes = lw.load_predictor(tmp_path / "m.lw").attributes(sequences)
    assert attributes == crf.attributes(sequences)
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "m.crfsuite"))
    ours = zip(crf.predict(sequences), crf.predict_marginals(sequences), strict=True)
    for tokens, (tags, marginals) in zip(attributes, ours, strict=True):
        assert tagger.tag(tokens) == tags
        assert tagger.marginal(tags[0], 0) == pytest.approx(marginals[0][tags[0]])


def test_with_keep_names_the_attributes_are_the_templates_own_text():
    crf = lw.CRF(template=TEMPLATE, keep_names=True).fit([["a", "b"]], [["x", "y"]])
    assert crf.attributes([["a", "c"]]) == [[["U0:a", "U1:_B-1/a"], []]]
    with pytest.raises(ValueError, match="their own attributes"):
        lw.CRF().fit(dicts(X), Y).attributes(dicts(X))


def test_the_command_refuses_threads_for_a_predictor_that_has_none(folder, capsys):
    file = str(SAMPLES / "search-v1.input.conll")
    assert main(["predict", str(folder / "crf"), file, "--threads", "2"]) == 0
    assert main(["predict", str(folder / "search"), file, "--threads", "2"]) == 1
    assert "--threads does not apply to a model of kind search" in capsys.readouterr().err
