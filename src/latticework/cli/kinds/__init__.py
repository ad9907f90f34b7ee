"""The flags and the task of each kind of model. Only the kind that a command needs is imported."""

from pkgutil import resolve_name

from latticework.cli.kind import Kind

# The module that describes each kind, in a constant named after it: LATENT_SVM for latent-svm.
KINDS = {
    **dict.fromkeys(["crf", "svm", "perceptron", "latent-svm"], "structured"),
    **dict.fromkeys(["search", "parser"], "search"),
    **dict.fromkeys(["classifier", "regressor"], "linear"),
    **dict.fromkeys(["neural", "energy", "seq2seq"], "neural"),
}


def kind_named(name: str) -> Kind:
    kind: Kind = resolve_name(f"{__package__}.{KINDS[name]}:{name.upper().replace('-', '_')}")
    return kind
