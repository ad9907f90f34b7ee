"""A mutated file gives a result or our own error. LATTICEWORK_MUTATIONS sets how many are tried."""

import gzip
import io
import os
import random
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

import latticework as lw
from latticework.cli import main
from latticework.data.corpora.string_pairs import read_pairs
from latticework.features.template import read_template
from latticework.models.fitted.crfsuite import export_crfsuite
from latticework.report.overview import Overview

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = int(os.environ.get("LATTICEWORK_MUTATIONS", 200))
SAMPLES = Path(__file__).parent / "models" / "samples"
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;:#%@\\{}[]-.?09\xff"),
    *(b"nan", b"null", b"-1", b"1e999", b"9" * 30, b"true", b"[]", b"{}", b"\xff\xff\xff\x7f"),
]
TEXTS = {
    "a.conll": "-DOCSTART- X O\n\nAda NNP B-PER\nleft VBD O\n\n# # O\n",
    "a.conllu": "# text = du\n1-2\tdu" + "\t_" * 8 + "\n1\tde\t_\tADP\t_\t_\t2\tcase\t_\t_\n"
    "2\tle\t_\tDET\t_\t_\t0\troot\t_\t_\n\n",
    "a.jsonl": '{"tokens": [{"a": 1, "b": {"c": [1, 2]}}], "labels": ["x"]}\n',
    "spans.jsonl": '{"text": "Ada left", "spans": [[0, 3, "P"], '
    '{"start": 4, "end": 8, "label": "V"}]}\n',
    "tabs.conll": "# id = 1\n1\tLa Paz\tB-LOC\n2\t \tO\n\n# a b c\n1\t#\tO\n",
    "tasks.json": '[{"data": {"t": "🎉 Ada"}, "annotations": [{"result": [{"value": {"start": 3, '
    '"end": 6, "text": "Ada", "labels": ["P"]}}]}]},\n ["a", {"entities": [[0, 1, "P"]]}],\n'
    '{"text": "a b", "_is_binary": true, "answer": "accept", "spans": [[0, 1, "P"]]},\n'
    '{"paragraphs": [{"sentences": [{"tokens": [{"orth": "a", "ner": "O"}]}]}]}]\n',
    "tokens.csv": 'Title\nsentence,word,tag\n1,Ada,B-PER\n1,",",O\n2,NA,O\n',
    "a.crfsuite": "@weight:2\nB\ta:1.5\tb\\:c\n\nO\td\n",
    "a.svm": "+1 qid:1 1:0.5 7:2 # note\n-1 2:1\n",
    "rows.csv": 'size;colour;label\n1,5;"red";a\n2;blue;b\n',
    "a.arff": "@relation r\n@attribute a numeric\n@attribute 'b c' {x,y}\n@data\n1,x\n{0 2,1 y}\n",
    "a.tsv": "word\tw o r d\nab\ta b\n",
    "a.template": "# words\nU0:%x[-1,0]/%x[0,0]\nB\n",
}


def mutations(content, seed):
    rng = random.Random(seed)
    for _ in range(N):
        data = content
        for _ in range(rng.randint(1, 3)):
            at, piece = rng.randrange(len(data) + 1), rng.choice(PIECES)
            data = rng.choice(
                [
                    data[:at] + piece + data[at:],
                    data[:at] + piece + data[at + len(piece) :],
                    data[:at] + rng.randbytes(1) + data[at + 1 :],
                    data[:at] + data[at + rng.randint(1, 9) :],
                    data[:at] + data[max(at - rng.randint(1, 20), 0) :],
                ]
            )
        yield data


def read(path):
    name = path.name.removesuffix(".gz")
    if name in ("a.svm", "rows.csv", "a.arff"):
        return len(lw.read_table(path))
    if name == "a.tsv":
        return len(list(read_pairs(path, "utf-8", True)))
    if name == "a.template":
        return len(read_template(path).text)
    options = {"a.crfsuite": {"format": "crfsuite"}, "a.conllu": {"label_column": "HEAD"}}
    corpus = lw.read_corpus(path, **options.get(name, {}))
    assert list(map(len, corpus.tokens)) == list(map(len, corpus.labels))
    return len(corpus)


@pytest.mark.parametrize("name", [*TEXTS, "a.conll.gz"])
def test_text_formats(tmp_path, name):
    content, path = TEXTS[name.removesuffix(".gz")].encode(), tmp_path / name
    content = gzip.compress(content, mtime=0) if name.endswith(".gz") else content
    path.write_bytes(content)
    assert read(path)
    for data in mutations(content, name):
        path.write_bytes(data)
        with suppress(lw.InputError):
            read(path)


def test_crfsuite_models():
    X = [[["a", "b"], ["c"]], [["b"]]]
    for data in mutations(export_crfsuite(lw.CRF().fit(X, [["x", "y"], ["y"]])), 0):
        try:
            model = lw.load(data)
        except lw.InputError:
            continue
        with suppress(ValueError):  # a weight may now be so large that a score overflows
            assert list(map(len, model.predict(X))) == [2, 1]


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.lw")), ids=lambda path: path.stem)
def test_our_models(sample, tmp_path):
    """The checksums would catch all of these, so they are made anew."""
    with zipfile.ZipFile(sample) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    rng = random.Random(sample.name)
    for _ in range(N // 8):
        name = rng.choice(["header.json", rng.choice(sorted(members))])
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for key, content in (members | {name: _changed(name, members[name], rng)}).items():
                archive.writestr(zipfile.ZipInfo(key), content)
        with suppress(lw.InputError):
            lw.load(file.getvalue())
            Overview(file.getvalue(), "model").as_text(2)
            (tmp_path / "m.lw").write_bytes(file.getvalue())
            for data in SAMPLES.glob(f"{sample.stem}.input.*"):
                assert main(["predict", str(tmp_path / "m.lw"), str(data)]) in (0, 1)


def _changed(name, content, rng):
    if name != "header.json":
        return next(mutations(content, rng.random()))
    start = content.index(b'"model":')
    value = rng.choice(
        list(
            re.compile(rb'(?<=[:,[])(-?[\d.]+|"[^"]*"(?!:)|true|false|null)').finditer(
                content, start
            )
        )
        or [re.search(b"1", content)]
    )
    new = rng.choice([b"0", b"-1", b"3", b"1000000000000", b"null", b'"x"', b"[]", b"0.5"])
    return content[: value.start()] + new + content[value.end() :]
