"""Which columns of the tokens a network is given, and which of them it reads."""

from typing import Any

from latticework.nn.tagger.encoders import Spec
from latticework.nn.tagger.inputs import InputTokens, describe
from latticework.structures.names import as_structure
from latticework.structures.trees.sentences import read_tagged, tag_counts, warn_of_unseen_tags


def column_spec(kind: str, tokens: InputTokens) -> dict[str, Any]:
    """Of the training data, for an encoder of this kind. `form` is that of the columns it uses."""
    if kind == "own" or (used := tokens.informative()) is None:
        return {"form": tokens.form}
    return {"given": tokens.form, "used": used, "form": tokens.select(used).form}


def given_form(spec: Spec) -> dict[str, Any]:
    return dict(spec.get("given", spec["form"]))


def reads_words_alone(spec: Spec) -> bool:
    """Whether the first column is all that the encoder looks at."""
    has_one = spec["form"].get("columns") == 1 or spec["encoder"] in ("frozen", "tuned")
    return has_one and spec.get("used", [0])[0] == 0


def as_read(tokens: InputTokens, spec: Spec, name: str) -> InputTokens:
    """The columns that the encoder reads. Raises ValueError for tokens of another form."""
    if not tokens.offsets[-1]:
        return tokens
    is_parser = as_structure(spec.get("structure", "chain")).task == "trees"
    if tokens.form != given_form(spec):
        # A treebank's tokens are (word, tag), whether or not a parser needs the tags.
        if reads_words_alone(spec) and tokens.form.get("columns") in (1, 1 + is_parser):
            return tokens.select([0])
        forms = describe(given_form(spec)), describe(tokens.form)
        raise ValueError(f"the model reads {forms[0]}, but {name} has {forms[1]}")
    if is_parser and reads_tags(spec):
        counts = tag_counts(*read_tagged(tokens.sequences)[1:])
        warn_of_unseen_tags(counts, spec["values"][1] if "values" in spec else counts)
    return tokens.select(spec.get("used"))


def reads_tags(spec: Spec) -> bool:
    """For a parser: whether it learned from (word, tag), and so cannot do without the tags."""
    has_pairs = given_form(spec) == spec["form"] == {"columns": 2}
    return bool(has_pairs and spec["encoder"] == "bilstm")
