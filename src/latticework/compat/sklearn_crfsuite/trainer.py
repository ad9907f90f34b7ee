"""The trainer that sklearn-crfsuite uses unless it is given another."""

from typing import Any

from latticework.compat.pycrfsuite import Trainer

__all__ = ["LinePerIterationTrainer"]

_COLUMNS = {
    "num": "Iter {:<3}",
    "time": "time={:<5.2f}",
    "loss": "loss={:<8.2f}",
    "active_features": "active={:<5}",
    "avg_precision": "precision={:.3f}",
    "avg_recall": "recall={:.3f}",
    "avg_f1": "F1={:.3f}",
    "item_accuracy_float": "Acc(item/seq)={:.3f}",
    "instance_accuracy_float": "{:.3f}",
    "feature_norm": "feature_norm={:.2f}",
}


class LinePerIterationTrainer(Trainer):
    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        print(" ".join(form.format(info[key]) for key, form in _COLUMNS.items() if key in info))

    def on_optimization_end(self, log: str) -> None:
        if scores := (self.logparser.last_iteration or {}).get("scores"):
            width = max(len(str(label)) for label in ["Label", *scores])
            print(f"{'Label':{width}}  Precision     Recall         F1    Support")
            for label in sorted(scores, key=str):
                rates = "".join(f"{rate or 0:11.3f}" for rate in scores[label][3:])
                print(f"{label!s:{width}}{rates}{scores[label].ref:11}")
        super().on_optimization_end(log)
