"""Telling the declarations that a change added from those that its file had before."""

from collections.abc import Iterable, Sequence

from memlens.detectors.declared.cues import Commented, commented
from memlens.detectors.declared.extent import Layout
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Lines
from memlens.syntax.outline import Outline

# Code is new if more than this share of its lines are.
_NEW_SHARE = 0.5


def earlier_outlines(outline: Outline) -> list[Outline]:
    return [old.whole for version in outline.predecessors for old in version if old.is_searchable]


def adds_nothing(outline: Outline, now: Commented) -> bool:
    """Whether every comment was there before, over much the same code. This reads no licence."""
    earlier = [(old, commented(old)) for old in earlier_outlines(outline)]
    layout = Layout(outline, now.code)
    if not earlier or not layout.has_code:
        return False
    layouts = [(Layout(old, then.code), then.comments) for old, then in earlier]
    old_code = {line for old, _ in layouts if old.has_code for line in old.code_in(old.whole)}
    if _is_new(layout.code_in(layout.whole), old_code):
        return False
    covered: dict[str, set[str]] = {}
    for old, comments in layouts:
        for comment in comments if old.has_code else ():
            covered.setdefault(comment.text, set()).update(old.code_in(old.covered_by(comment)))
    return all(
        comment.text in covered
        and not _is_new(layout.code_in(layout.covered_by(comment)), covered[comment.text])
        for comment in now.comments
    )


def new_among(
    found: Sequence[Declaration], layout: Layout, earlier: Iterable[tuple[Declaration, Layout]]
) -> list[Declaration]:
    """Keep those that say something new, or say it of code that they did not cover before."""
    covered: dict[tuple[str, str], set[str]] = {}
    for old, old_layout in earlier:
        covered.setdefault(_subject(old), set()).update(old_layout.code_in(old.lines))

    def is_old(subject: tuple[str, str], lines: Lines) -> bool:
        return subject in covered and not _is_new(layout.code_in(lines), covered[subject])

    return [one for one in found if not is_old(_subject(one), one.lines)]


def _subject(declaration: Declaration) -> tuple[str, str]:
    return declaration.source.name, declaration.licence.expression


def _is_new(code: Sequence[str], old_code: set[str]) -> bool:
    # Brackets alone are in any code.
    telling = [line for line in code if any(map(str.isalnum, line))]
    return sum(line not in old_code for line in telling) > _NEW_SHARE * len(telling)
