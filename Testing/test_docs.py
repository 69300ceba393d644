"""The manual's console recipes run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}


def recipes(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", PAGES[page].read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(recipes, PAGES)))
def test_the_recipes_of_a_page_run_in_order(page, scene, tmp_path, monkeypatch):
    import slicer

    monkeypatch.chdir(tmp_path)
    console = {"slicer": slicer, "__name__": "__main__"}
    for recipe in recipes(page):
        exec(recipe, console)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("Testing/benchmarks/bench_*.py")), ids=lambda path: path.stem)
def test_a_benchmark_has_a_page_that_says_what_was_in_view(script):
    page = ROOT / "docs" / "benchmarks" / f"{script.stem.removeprefix('bench_')}.md"
    assert re.search(r"In view during\stuning:\s\S", page.read_text("utf-8"))
