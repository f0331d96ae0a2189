"""Each page's `sh` and `python` examples run, in order, in a folder with a simulated operator's downloads."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from helpers import dockcast

from dockcast.cli import app, leaves

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = sorted(ROOT.glob("docs/**/*.md"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, town, tmp_path, monkeypatch):
    shutil.copytree(town.path.parent / "files", tmp_path / "downloads")
    if page.stem != "tutorial":
        shutil.copytree(town.path, tmp_path / "mycity")
    (tmp_path / "stock.csv").write_text("station,bikes\n" + "".join(f"{n},8\n" for n in range(1, 21)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        else:
            result = subprocess.run(["sh", "-ec", code], capture_output=True, text=True)
            assert result.returncode == 0, result.stderr


def test_every_option_is_in_the_manual():
    documented = set(re.findall(r"--[\w-]+", "".join(page.read_text() for page in PAGES)))
    options = {name for command in leaves(typer.main.get_command(app)) for one in command.params for name in one.opts}
    assert {name for name in options if name.startswith("--")} - documented <= {"--output"}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "README.md"]:
        assert all(
            (page.parent / target).exists() for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
        ), page


def test_the_demo_ends_with_a_report(tmp_path):
    result = dockcast("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Van routes" in (tmp_path / "dockcast-demo" / "report.html").read_text() and "simulated" in result.stdout
