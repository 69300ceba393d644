"""Run benchmarks, each in its own process, and rewrite their pages in docs/benchmarks.

python Testing/benchmarks/run.py [--print | --words] [TOPIC ...]
"""

import argparse
import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

from harness import DATA

HERE = Path(__file__).parent
INDEX = HERE.parents[1] / "docs" / "benchmarks.md"
PAGES = INDEX.with_suffix("")
HEADER = "| | Measured | Target | |\n"
VERDICTS = {True: "met", False: "**missed**", None: ""}


def method_of(topic):
    title, _, method = ast.get_docstring(ast.parse((HERE / f"bench_{topic}.py").read_text("utf-8"))).partition("\n")
    return f"# {title.rstrip('.')}\n{method}\n\n"


def print_page(topic):
    module = importlib.import_module(f"bench_{topic}")
    print(f"{method_of(topic)}{HEADER}|---|---|---|---|")
    for figure in module.figures():
        verdict = VERDICTS[None if figure.met is None else bool(figure.met)]
        print(f"| {figure.name} | {figure.measured} | {figure.target} | {verdict} |", flush=True)


def rewrite(topic):
    page = subprocess.check_output([sys.executable, __file__, "--print", topic], text=True)
    print(page)
    (PAGES / f"{topic}.md").write_text(page, "utf-8")


def reword(topic):
    page = PAGES / f"{topic}.md"
    page.write_text(method_of(topic) + HEADER + page.read_text("utf-8").partition(HEADER)[2], "utf-8")


def index_row(page):
    text = page.read_text("utf-8")
    in_view = re.search(r"In view during\stuning:(.*?)\n\n", text, re.DOTALL)
    words = " ".join(in_view[1].split()) if in_view else ""
    return f"| [{text.splitlines()[0][2:]}](benchmarks/{page.name}) | {words[:1].upper()}{words[1:]} |\n"


def write_index():
    table = "| Page | In view during tuning |\n|---|---|\n" + "".join(map(index_row, sorted(PAGES.glob("*.md"))))
    INDEX.write_text(INDEX.read_text("utf-8").partition("## Topics")[0] + "## Topics\n\n" + table, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*")
    parser.add_argument("--print", action="store_true", help="leave the pages as they are")
    parser.add_argument("--words", action="store_true", help="rewrite the pages' text, and keep their figures")
    args = parser.parse_args()
    if not DATA.is_dir():
        sys.exit("The benchmarks need the real data in ../shared/data; docs/benchmarks.md lists its sources.")
    for topic in args.topics or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
        (print_page if args.print else reword if args.words else rewrite)(topic)
    write_index()
