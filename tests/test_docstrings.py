"""The reference is generated from docstrings, so each name must say what it takes and gives."""

import doctest
import inspect
import re
from functools import cache
from typing import Protocol

import pytest

from docs.hooks.reference import MODULES, public_methods, public_names

SECTION = r"^{}:\n((?:(?: +.*)?\n)*)"
WITH_AN_EXAMPLE = """
    CRF StructuredSVM StructuredPerceptron LatentSVM SearchTagger SearchLearner DependencyParser
    LinearClassifier LinearRegressor read_corpus tokenize load metrics.evaluate optim.minimize
    nn.ChainCRF nn.StructuredLayer nn.NeuralTagger nn.Seq2Seq nn.EnergyNetwork
""".split()  # noqa: SIM905


@cache
def public():
    """Each public class, function and method, under the first of its names."""
    names = {}
    for module in MODULES:
        for name, value in public_names(module).items():
            names[value] = name = f"{module.__name__}.{name}".removeprefix("latticework.")
            for method in public_methods(value):
                names.setdefault(inspect.unwrap(getattr(value, method)), f"{name}.{method}")
    return {name: value for value, name in names.items()}


def section(value, *titles):
    text = (inspect.getdoc(value) or "") + "\n"
    return "".join(re.findall(SECTION.format(f"(?:{'|'.join(titles)})"), text, re.MULTILINE))


def arguments(value):
    is_protocol = inspect.isclass(value) and Protocol in value.__bases__
    names = () if is_protocol else inspect.signature(value).parameters
    return {name for name in names if name not in ("self", "cls") and name[0] != "_"}


@pytest.mark.parametrize("name", public())
def test_a_docstring_names_each_argument_and_the_result(name):
    value = public()[name]
    assert inspect.getdoc(value), "it has no docstring"
    titles = ("Args", "Attributes") if inspect.isclass(value) else ("Args",)
    entries = re.findall(r"^    (\S[^:]*):", section(value, *titles), re.MULTILINE)
    missing = arguments(value) - set(re.findall(r"\w+", " ".join(entries)))
    assert not missing, f"Args lacks {sorted(missing)}"
    if not inspect.isclass(value) and value.__annotations__.get("return") not in (None, "None"):
        assert section(value, "Returns", "Yields"), "it has no Returns"


@pytest.mark.parametrize("name", WITH_AN_EXAMPLE)
def test_a_main_name_has_an_example(name):
    assert ">>>" in section(public()[name], "Examples")


@pytest.mark.parametrize("name", [k for k, v in public().items() if ">>>" in (v.__doc__ or "")])
def test_an_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(public()[name].__doc__, {}, name, None, None)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed
