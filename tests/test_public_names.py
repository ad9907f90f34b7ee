"""The packages whose names are imported on first use."""

import pydoc
import subprocess
import sys

import pytest

import latticework as lw


@pytest.mark.parametrize("package", [lw, lw.metrics, lw.nn], ids=lambda package: package.__name__)
def test_every_public_name_resolves_and_is_listed(package):
    assert set(package.__all__) <= set(dir(package))
    assert all(getattr(package, name).__name__.endswith(name) for name in package.__all__)
    assert not hasattr(package, "absent")


def test_help_shows_the_public_names_and_the_version():
    text = pydoc.plain(pydoc.render_doc(lw))
    assert all(part in text for part in ("class CRF", "read_corpus(", lw.__version__))


def test_importing_the_packages_loads_no_library():
    code = """
import sys
import latticework as lw
lw.metrics, lw.nn
assert not {"numpy", "sklearn", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
