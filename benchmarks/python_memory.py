"""Is copied Python missed because the model never learned it, or because the score cannot see it?

Recall is measured without a reference or a calibration: the share of a function's novel tokens that
are the target's first choice.
"""

from collections.abc import Iterator
from statistics import fmean, median

from benchmarks.frozen import draw_copied, draw_unseen, verified
from benchmarks.packages import unpacked
from benchmarks.rates import table
from benchmarks.same_age import draw_same_age
from benchmarks.scoring import SAME_AGE_CHARACTERS, default_models, flags
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.detectors.membership.samples.sampling import (
    PER_PROJECT,
    Specimen,
    sample,
    scorable_units,
)
from memlens.source.decoding import read_source

# Tools write these into a repository by themselves, so a crawl of GitHub cannot have missed them.
_STAMPED = {
    "pkg_resources": ("pypi:setuptools==28.8.0", "pkg_resources/__init__.py"),
    "Flask-Migrate's env.py": ("pypi:Flask-Migrate==2.5.2", "*/templates/flask/env.py"),
    "Django's manage.py": ("pypi:Django==2.2", "django/conf/project_template/manage.py-tpl"),
}
_COPIED = ("six", "requests", "Werkzeug", "underscore", "zlib")


def _is_short(specimen: Specimen) -> bool:
    return len(specimen.function.text) <= SAME_AGE_CHARACTERS


def _python(specimens: list[Specimen]) -> list[Specimen]:
    return [s for s in specimens if s.function.language.name == "python" and _is_short(s)]


def _groups() -> Iterator[tuple[str, list[Specimen]]]:
    yield "Unseen Python", _python([item.specimen for item in verified(draw_unseen())])
    yield "Python of the same age", _python(draw_same_age(SAME_AGE_CHARACTERS))
    for name, (package, pattern) in _STAMPED.items():
        files = sorted(unpacked(package).glob(pattern))
        found = ((file, scorable_units("a.py", read_source(file))) for file in files)
        specimens = [Specimen(name, file, f) for file, functions in found for f in functions]
        yield name, sample(_python(specimens), PER_PROJECT, DuplicateIndex())
    copied = [item.specimen for item in verified(draw_copied()) if _is_short(item.specimen)]
    for name in _COPIED:
        yield name, [specimen for specimen in copied if name in specimen.project]


def main() -> None:
    rows = []
    with default_models() as (scorer, progress):
        for name, specimens in _groups():
            snippets = [specimen.function.snippet for specimen in specimens]
            examined = scorer.examine(snippets, progress=progress)
            both = [
                (fmean(t.was_expected for t in evidence.tokens if t.reason.weight), flag)
                for evidence, flag in zip(examined, flags(scorer, snippets, progress), strict=True)
                if flag is not None
            ]
            recall, flagged = median(r for r, _ in both), fmean(flag for _, flag in both)
            rows.append([name, len(both), f"{recall:.0%}", f"{flagged:.0%}"])
    print(table(["code", "functions", "median recall", "flagged"], rows))


if __name__ == "__main__":
    main()
