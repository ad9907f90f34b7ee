import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = "<script>document.title='ran'</script>"
CORPUS = f"{SCRIPT} B-$x$\n\x1b[2J B-<b>\n[red]a O\n\n"


@pytest.fixture
def page(run, write):
    dev = write("dev.conll", CORPUS.replace("B-$x$", "O"))
    flags = "--dev", dev, "--report", "page.html"
    assert run("train", "crf", write("a.conll", CORPUS * 3), "-o", "m.lw", *flags).status == 0
    return Path("page.html").absolute()


def test_the_page_needs_no_other_file(page):
    text = page.read_text("utf-8")
    assert {source[:5] for source in re.findall('(?:src|href)="([^"]*)', text)} == {"data:"}
    assert "<script" not in text


def test_users_text_stays_text_in_the_terminal(run, page):
    for arguments in (["inspect", "m.lw", "--top", 50], ["evaluate", "m.lw", "dev.conll"]):
        out = run(*arguments).out
        assert "\x1b" not in out
        assert "B-$x$" in out
    assert "\\x1b[2j" in run("inspect", "m.lw", "--top", 50).out.lower()


def test_chromium_shows_every_section_and_runs_nothing(page, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        browser,
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        page.as_uri(),
    ]
    dom = subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, timeout=120
    ).stdout
    assert "<title>m.lw: latticework report</title>" in dom
    sections = {"headline", "history", "scores", "confusion", "mistakes", "transitions", "features"}
    assert set(re.findall(r' id="(\w+)"', dom)) == sections
    assert "<mark>&lt;script&gt;document.title='ran'&lt;/script&gt;</mark>" in dom


def test_the_report_replaces_no_input(run, model):
    assert "would replace" in run("evaluate", model, "train.conll", "--report", model).error()


@pytest.mark.parametrize(("max_passes", "has_curve"), [(1, False), (20, True)])
def test_one_measurement_makes_no_curve(run, write, max_passes, has_curve):
    flags = "--solver", "lbfgs", "--max-passes", max_passes, "--report", "page.html"
    assert run("train", "crf", write("a.conll", CORPUS * 3), "-o", "m.lw", *flags).status == 0
    assert ('id="history"' in Path("page.html").read_text("utf-8")) == has_curve
