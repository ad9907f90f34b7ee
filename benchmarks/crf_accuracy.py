"""Test scores of `train crf` with default settings: `python -m benchmarks.crf_accuracy`."""

from benchmarks.common import COMMAND, data_file, print_table  # isort: skip

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

PARTUT = "ud-english-partut/en_partut-ud-{}.conllu"
CASES = [
    ("CoNLL-2000 chunks", "conll2000/train.txt", "conll2000/test.txt", "utf-8", "f1"),
    ("Spanish entities, testb", "conll2002/esp.train", "conll2002/esp.testb", "latin-1", "f1"),
    ("ParTUT UPOS, from forms", PARTUT.format("train"), PARTUT.format("test"), "utf-8", "accuracy"),
]


def run(*arguments):
    return json.loads(subprocess.check_output([*COMMAND, *map(str, arguments), "--json"]))


def main():
    rows = []
    with TemporaryDirectory() as folder:
        model = Path(folder) / "model.lw"
        for case, train, test, encoding, measure in CASES:
            fit = run("train", "crf", data_file(train), "-o", model, "--encoding", encoding)
            score = run("evaluate", model, data_file(test), "--encoding", encoding)[measure]
            rows.append(
                [
                    case,
                    f"{measure} {100 * score:.2f}",
                    str(fit["passes"]),
                    f"{fit['seconds']:.1f} s",
                ]
            )
    print_table(["Case", "Score", "Passes", "Solver"], rows)


if __name__ == "__main__":
    main()
