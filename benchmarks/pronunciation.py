"""Spelling to sound, through the commands: `python -m benchmarks.pronunciation [LANGUAGE...]`."""

from benchmarks.common import COMMAND, data_file, print_table, process  # isort: skip

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def measure(language, model):
    train, dev, test = (
        data_file(f"sigmorphon2020-g2p/{language}_{part}.tsv") for part in ("train", "dev", "test")
    )
    seconds, peak = process(*COMMAND, "train", "seq2seq", train, "--dev", dev, "-o", model)
    on_dev, on_test = (
        json.loads(subprocess.check_output([*COMMAND, "evaluate", model, file, "--json"]))
        for file in (dev, test)
    )
    rates = [f"{100 * rate:.2f}" for rate in (on_dev["wer"], on_test["wer"], on_test["per"])]
    return [language, *rates, f"{seconds:.0f}", f"{peak:.0f}"]


def main():
    with TemporaryDirectory() as folder:
        rows = [
            measure(name, Path(folder) / name) for name in sys.argv[1:] or ("fre", "hun", "kor")
        ]
    print_table(["Language", "Dev WER", "Test WER", "Test PER", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
