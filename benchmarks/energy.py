"""The energy network on Bibtex, with and without its global term: `python -m benchmarks.energy`."""

from benchmarks.common import cpu_timed, print_table, spread  # isort: skip

from functools import partial

from benchmarks.datasets import multilabel
from latticework import nn

MODELS = {
    "Default: end to end": {},
    "Without the global energy": {"energy_size": 0},
    "Margin training": {"training": "margin"},
}


def main():
    train, test = multilabel("bibtex")
    rows = []
    for name, settings in MODELS.items():
        models = [nn.EnergyNetwork(**settings, random_state=seed) for seed in range(3)]
        seconds = [cpu_timed(partial(model.fit, train.X, train.y))[0] for model in models]
        scores = [100 * model.score(test.X, test.y) for model in models]
        rows.append([name, spread(scores), f"{max(seconds):.0f}"])
    print_table(["Model", "Test F1, three seeds", "CPU seconds for a run"], rows)


if __name__ == "__main__":
    main()
