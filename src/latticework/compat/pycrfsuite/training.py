"""One run of training, told as the events that python-crfsuite's hooks expect."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.compat.pycrfsuite.algorithms import Plan, plan_for
from latticework.compat.pycrfsuite.dataset import Dataset, Part, blank_model
from latticework.compat.pycrfsuite.log import (
    TrainingLog,
    holdout_info,
    iteration_info,
    iteration_lines,
)
from latticework.data.io.output import StrPath, atomic_output, check_writable
from latticework.models.fitted.crfsuite import chain_to_bytes, encoded_names
from latticework.models.fitted.model import StructuredModel
from latticework.models.learners.preparation import scaling_hint
from latticework.optim.driver import Record, Result, solve

_SEED = 0  # CRFsuite has no such parameter, and the same data should give the same model


@dataclass
class Training:
    algorithm: str
    settings: Mapping[str, Any]
    log: TrainingLog
    say: Callable[..., None]  # takes an event's name, its lines of text, and its hook's arguments

    def run(self, dataset: Dataset, holdout: int, path: StrPath) -> StructuredModel:
        started, log = clock(), self.log
        data, held = dataset.split(holdout)
        self.say("start", ["Feature generation"])
        model, examples, n_features = blank_model(dataset.encoder(), data, self.settings)
        if path:  # what would stop the model being written is found before the work is done
            check_writable(path)
            encoded_names(map(str, model.classes))
            encoded_names(model.encoder.attribute_names())
        plan = plan_for(self.algorithm, self.settings, examples, model.layouts)
        log.featgen_num_features, log.featgen_seconds = n_features, clock() - started
        self.say("featgen_progress", [f"Number of features: {n_features}"], 100)
        self.say("featgen_end", [f"Seconds required: {log.featgen_seconds:.3f}", ""])

        result = self._solve(plan, model, held)
        # Reaching max_iterations is the usual end, and says nothing unless a feature caused it.
        is_short = not (result.converged or plan.problem.keeps_last)
        if is_short and (hint := scaling_hint(examples.matrix, model.encoder)):
            warnings.warn(f"the fit stopped short of the optimum.{hint}", ConvergenceWarning, 3)
        return self._store(replace(model, weights=result.weights).pruned(), path)

    def _solve(self, plan: Plan, model: StructuredModel, held: Part | None) -> Result:
        def note(record: Record, weights: Floats) -> None:
            if (number := record["passes"] - plan.extra_passes) < 1:
                return
            info = iteration_info(number, record["seconds"] - marks.pop(), record, weights)
            if held is not None:
                info |= holdout_info(replace(model, weights=weights), held)
            marks.append(record["seconds"])
            self.log.iterations.append(info)
            self.say("iteration", [*iteration_lines(info), ""], info)

        marks, shown = [0.0], {"algorithm": self.algorithm, **self.settings}
        self.say("prepared", [*(f"{name}: {value}" for name, value in shown.items()), ""])
        result = solve(
            plan.problem,
            plan.regulariser,
            plan.solver,
            model.weights,
            tol=plan.tol,
            max_passes=plan.max_iterations + plan.extra_passes,
            rng=np.random.default_rng(_SEED),
            callback=note,
        )
        self.log.training_seconds = result.seconds
        seconds = f"Total seconds required for training: {result.seconds:.3f}"
        self.say("optimization_end", [f"Stopped: {result.status}", seconds, ""])
        return result

    def _store(self, model: StructuredModel, path: StrPath) -> StructuredModel:
        started = clock()
        if path:
            with atomic_output(path) as file:
                file.write(chain_to_bytes(model))
        self.log.storing_seconds = clock() - started
        counts = f"{np.count_nonzero(model.weights)} ({self.log.featgen_num_features})"
        self.say("end", ["Storing the model", f"Number of active features: {counts}", ""])
        return model
