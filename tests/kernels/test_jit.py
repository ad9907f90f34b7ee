import os
import subprocess
import sys

CALLEE = """
from latticework.kernels.jit import inner

@inner
def constant():
    return {}
"""
CALLER = """
from latticework.kernels.jit import kernel
from toy.kernels.callee import constant

@kernel
def answer():
    return constant()
"""
RUN = "from toy.kernels.caller import answer; print(answer(), len(answer.stats.cache_misses))"

FIT = """
import numba.core.event, latticework as lw
with numba.core.event.install_recorder("numba:compile") as compilations:
    X, y = [["a", "b"], ["c"]] * 30, [["B-x", "I-x"], ["O"]] * 30
    for crf in lw.CRF(), lw.CRF(l1=1, l2=1, solver="lbfgs"):
        crf.fit(X, y).predict(X), crf.predict_spans(X), crf.predict_kbest(X)
print(len(compilations.buffer))
"""


def python(code, folder):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=folder, env=environment
    ).split()


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    folder = tmp_path / "toy" / "kernels"
    folder.mkdir(parents=True)
    (folder / "jit.py").touch()  # the digest looks for every kernel import beside the caller
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    assert python(RUN, tmp_path) == [b"1", b"1"]
    assert python(RUN, tmp_path) == [b"1", b"0"]
    (folder / "callee.py").write_text(CALLEE.format(2))
    assert python(RUN, tmp_path) == [b"2", b"1"]


def test_a_second_process_compiles_nothing(tmp_path):
    python(FIT, tmp_path)
    assert python(FIT, tmp_path) == [b"0"]
