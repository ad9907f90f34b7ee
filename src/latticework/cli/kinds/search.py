"""The tagger and the parser that learn to search."""

from latticework.cli import flags, options
from latticework.cli.flags import flag
from latticework.cli.kind import Kind
from latticework.cli.tasks.parsing import Parsing
from latticework.cli.tasks.tagging import Tagging

_POLICY = "reference, learned or mixed, in place of the algorithm's own."
_SEARCH = {
    "algorithm": flag(str, "NAME", "online, lols, dagger, aggrevate or searn."),
    "roll_in": flag(str, "POLICY", _POLICY),
    "roll_out": flag(str, "POLICY", _POLICY),
    "beta": flag(float, "X", "A mixed roll-in follows the reference with chance (1 - X)^passes."),
    "horizon": flag(int, "N", "Cut each roll-out short after this many steps."),
    "state_fraction": flag(float, "X", "Learn from this random share of the states."),
    "max_actions": flag(int, "N", "Roll out at most this many actions of a state."),
    "beam_size": flag(int, "N", "The hypotheses kept in prediction. 1 is greedy."),
    **flags.MAX_PASSES,
    **flags.SEED,
}

SEARCH = Kind(
    "search",
    "A left-to-right tagger that learns to search.",
    options.CORPUS,
    {**flags.FEATURES, **_SEARCH},
    task=lambda model: Tagging(),
)
PARSER = Kind(
    "parser",
    "A dependency parser, on tagged CoNLL-U.",
    options.TEXT,
    {"reference": flag(str, "NAME", "The oracle: optimal, suboptimal or bad."), **_SEARCH},
    task=lambda model: Parsing(),
)
