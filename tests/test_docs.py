"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bakeoff
from bakeoff import cli
from bakeoff.engine import local
from bakeoff.options import Options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, title, code) for language, title, code in blocks if title or language in ("python", "sh")]


def status_of(line, capsys):
    program, *arguments = shlex.split(line, comments=True)
    if program == "python":
        return subprocess.run([sys.executable, *arguments], check=False).returncode
    assert program == "bakeoff", "other commands belong in a console block"
    if ">" not in arguments:
        return cli.main(arguments)
    capsys.readouterr()
    status = cli.main(arguments[:-2])
    Path(arguments[-1]).write_text(capsys.readouterr().out, encoding="utf-8")
    return status


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(local, "stop_workers", lambda: None)
    names = {"__name__": "__main__"}
    for language, title, code in examples(page):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                assert status_of(line, capsys) == int(line.endswith("# exits 1")), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_names_every_option_and_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    flags = [f"`--{name.replace('_', '-')}" for name in Options.model_fields]
    public = [*bakeoff.__all__, *bakeoff.stats.__all__, *bakeoff.testing.__all__]
    assert [name for name in flags + public if name not in reference] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []
