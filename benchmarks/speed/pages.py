"""The size of the HTML audit, and the time that Chromium takes to open it.

It needs Chromium on the PATH, and `npm ci` in clients/vscode. The pages stay in build/pages/.
"""

import json
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import click

from benchmarks.copies.corpus import HOME, starter
from benchmarks.packages import unpacked
from benchmarks.rates import table
from memlens.syntax.outline import read_outlines

_PROJECT = "pypi:setuptools==84.2.1"
_FINDINGS = 3_000
# Functions of this many lines fill their share of a huge page, so longer ones would add nothing.
_LINES = range(20, 31)
_LOADS = 7
_PAGES = Path("build/pages").absolute()


def _audit(folder: Path, index: Path, output: Path) -> None:
    options = "--model", "none", "--index", str(index), "--output", str(output)
    command = [sys.executable, "-P", "-m", "memlens", "audit", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def _audit_texts(texts: Sequence[str], index: Path, output: Path) -> None:
    """Audit a project that has each text as a file, which is named by its number."""
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(texts):
            Path(folder, f"{number}.py").write_text(text, encoding="utf-8")
        _audit(Path(folder), index, output)


def _copied_functions(project: Path, index: Path) -> list[str]:
    """List the project's functions that are one copy each, when they stand alone."""
    outlines = (o for file in sorted(project.rglob("*.py")) for o in read_outlines(file))
    functions = (f.text for outline in outlines for f in outline.functions)
    texts = [textwrap.dedent(text) + "\n" for text in functions if text.count("\n") + 1 in _LINES]
    _audit_texts(texts, index, report := _PAGES / "functions.json")
    codes: dict[int, list[str]] = {}
    for finding in json.loads(report.read_text())["findings"]:
        codes.setdefault(int(Path(finding["path"]).stem), []).append(finding["code"])
    return [texts[number] for number in sorted(codes) if codes[number] == ["copied"]]


@click.command(help=__doc__)
@click.option(
    "--index",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="A starter index that you have.  [default: the benchmarks' own]",
)
def main(index: Path | None) -> None:
    if index is None:
        starter()
        index = HOME / "starter"
    _PAGES.mkdir(parents=True, exist_ok=True)
    project, pages = unpacked(_PROJECT), [_PAGES / "setuptools.html", _PAGES / "huge.html"]
    _audit(project, index, pages[0])
    _audit_texts([*islice(cycle(_copied_functions(project, index)), _FINDINGS)], index, pages[1])
    timer = Path(__file__).with_name("open_pages.mjs")
    command = ["node", *map(str, (timer, _LOADS, *pages))]
    opened = json.loads(subprocess.check_output(command))
    rows = [
        [
            page.stem,
            f"{own['findings']:,}",
            f"{page.stat().st_size / 1e6:.2f}",
            f"{own['best']:.2f}",
        ]
        for page, own in zip(pages, opened, strict=True)
    ]
    print(table(["page", "findings", "MB", "opens in, s"], rows))
    print(f"The huge page takes {opened[1]['best'] / opened[0]['best']:.1f} times as long.")


if __name__ == "__main__":
    main()
