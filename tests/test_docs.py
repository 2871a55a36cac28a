"""Every Python example in the README and the manual runs, and prints what it shows."""

import doctest
import inspect
import re

import pytest
from support import HERE

import efakit as ek

PAGES = [HERE.parent / "README.md", *sorted((HERE.parent / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert runner.run(session, clear_globs=False).failed == 0
            names = session.globs


def public_callables():
    for name in ek.__all__:
        member = getattr(ek, name)
        yield name, member
        if name.endswith("Result") or name == "Fit":
            methods = inspect.getmembers(member, inspect.isfunction)
            yield from ((f"{name}.{own}", method) for own, method in methods if own[0] != "_")


EXAMPLES = {name: each for name, each in public_callables() if ">>>" in (each.__doc__ or "")}


def test_each_public_function_has_parameters_returns_and_an_example():
    for name, member in public_callables():
        if inspect.isfunction(member) and "." not in name:
            assert all(part in member.__doc__ for part in ("Parameters", "Returns", ">>>")), name


@pytest.mark.parametrize("name", EXAMPLES)
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = doctest.DocTestParser().get_doctest(EXAMPLES[name].__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(session).failed == 0
