"""The named algorithms, each a setting of the one engine."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from latticework.search.engine.rollouts import Exploration
from latticework.settings import check_choice, check_count, check_number


class Recipe(NamedTuple):
    # Learn after each example; refit on all states so far; or add a policy to a mixture.
    training: Literal["online", "aggregate", "mixture"]
    roll_in: str
    roll_out: str | None  # None: imitate the reference's action


ALGORITHMS = {
    "online": Recipe("online", "learned", "reference"),
    "lols": Recipe("online", "learned", "mixed"),  # Chang et al. 2015
    "dagger": Recipe("aggregate", "mixed", None),  # Ross, Gordon and Bagnell 2011
    "aggrevate": Recipe("aggregate", "mixed", "reference"),  # Ross and Bagnell 2014
    "searn": Recipe("mixture", "mixed", "mixed"),  # Daumé, Langford and Marcu 2009
}
POLICIES = ("reference", "learned", "mixed")

_NO_LIMIT = 2**62


@dataclass(frozen=True)
class Algorithm:
    recipe: Recipe
    max_passes: int
    beta: float = 0.5
    horizon: int = _NO_LIMIT
    state_fraction: float = 1.0
    max_actions: int = _NO_LIMIT
    regressor: Any = None

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """From an estimator's arguments, which are checked here."""
        recipe = ALGORITHMS[check_choice("algorithm", settings["algorithm"], ALGORITHMS)]
        roll_in, roll_out = settings["roll_in"], settings["roll_out"]
        if roll_in is not None:
            recipe = recipe._replace(roll_in=check_choice("roll_in", roll_in, POLICIES))
        if roll_out is not None:
            recipe = recipe._replace(roll_out=check_choice("roll_out", roll_out, POLICIES))
        return cls(
            recipe,
            check_count("max_passes", settings["max_passes"]),
            _fraction("beta", settings["beta"]),
            _limit("horizon", settings["horizon"], 0),
            _fraction("state_fraction", settings["state_fraction"]),
            _limit("max_actions", settings["max_actions"], 2),
            _regressor(settings["regressor"], recipe),
        )

    def idle_settings(self, exact: bool) -> dict[str, str]:
        """See `refuse_idle`. `exact` is as in `Exploration`."""
        training, roll_in, roll_out = self.recipe
        idle = {}
        if roll_in != "mixed" and training != "mixture":
            idle["beta"] = 'without a mixed roll-in. Set roll_in to "mixed"'
        if roll_out is None or (roll_out == "reference" and exact):
            cause = "the reference is imitated" if roll_out is None else "costs have a closed form"
            advice = f'where {cause}, and nothing is rolled out. Set roll_out to "mixed"'
            idle |= dict.fromkeys(("horizon", "max_actions"), advice)
        return idle

    def exploration(self, passes_done: int, exact: bool) -> Exploration:
        training, roll_in, roll_out = self.recipe
        fading, redraw = (1 - self.beta) ** passes_done, training == "mixture"
        chances = {"reference": 1.0, "learned": 0.0, "mixed": fading}
        out_chance = 0.5 if roll_out == "mixed" and not redraw else chances[roll_out or "reference"]
        limits = self.horizon, self.state_fraction, self.max_actions
        return Exploration(chances[roll_in], out_chance, redraw, roll_out is None, exact, *limits)


def _fraction(name: str, value: Any) -> float:
    if (number := check_number(name, value, positive=True)) > 1:
        raise ValueError(f"{name} must be at most 1, not {value!r}")
    return number


def _limit(name: str, value: Any, least: int) -> int:
    return _NO_LIMIT if value is None else min(check_count(name, value, least), _NO_LIMIT)


def _regressor(regressor: Any, recipe: Recipe) -> Any:
    from sklearn.base import is_regressor

    if regressor is None:
        return None
    is_estimator = hasattr(regressor, "__sklearn_tags__") and not isinstance(regressor, type)
    if not (is_estimator and is_regressor(regressor)):
        raise ValueError(f"regressor must be a scikit-learn regressor, not {regressor!r}")
    if recipe.training == "online":
        raise ValueError("a regressor needs a batch algorithm: dagger, aggrevate or searn")
    return regressor
