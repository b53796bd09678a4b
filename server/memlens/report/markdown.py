"""Hovers and explanations in Markdown, in which users' text stays text."""

import re
from collections.abc import Callable, Iterator, Sequence

from memlens.analysis.verdicts import Verdict
from memlens.base.wording import percent, visible
from memlens.detectors.membership.scoring import Renamed
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.tokens import Token, strongest
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.regeneration import conclusion, evidence_lines
from memlens.findings.rules import CAVEAT, DECISION, expected_names
from memlens.report import renaming
from memlens.report.as_text import describe_models

# The second half catches what a renderer would turn into a link by itself.
_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~$#@]|:(?=//)|(?<=www)\.")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", visible(text))


def code(text: str) -> str:
    text = visible(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text.startswith("`") or text.endswith("`") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def hover(test: MembershipTest, verdict: Verdict, token: Token, *, markdown: bool) -> str:
    words: Callable[[str], str] = escape if markdown else visible
    literal: Callable[[str], str] = code if markdown else visible

    def quoted(text: str) -> str:
        return literal(f'"{text}"')

    choice = "its first choice"
    if not token.was_expected:
        choice = f"it expected {quoted(token.expected)} ({words(percent(token.expected_log_prob))})"
    target = f"{test.models.target.title} (target): {percent(token.log_prob)}"
    names = verdict.telling_names
    z_score = [f"- Z-score {token.z:.2f}"] if test.method.uses_z else []
    references = zip(test.models.references, token.reference_log_probs, strict=True)
    return "\n".join(
        [
            f"memlens: probability of the token {quoted(token.text)}\n",
            f"- {words(target)}; {choice}",
            *(f"- {words(f'{r.title} (reference): {percent(p)}')}" for r, p in references),
            *z_score,
            f"- Weight {token.reason.weight:g}: {words(token.reason.explanation)}\n",
            f"{literal(verdict.region.name)}: {words(verdict.summary)}",
            *([f"\n{expected_names(names, literal)}"] if names else []),
        ]
    )


def copy_hover(verdict: Verdict, copy: Copy | Declaration, *, markdown: bool) -> str:
    words: Callable[[str], str] = escape if markdown else visible
    lines = (f"- {words(line)}" for line in copy.details() if line not in verdict.summary)
    return "\n".join([f"memlens: {words(verdict.summary)}\n", *lines])


def explanation(test: MembershipTest, verdict: Verdict) -> str:
    function, tokens = verdict.as_scored
    titles = [escape(model.title) for model in test.models.all]
    rows = [
        [
            str(function.line_at(token.start)),
            escape(token.text.strip()),
            *(escape(percent(p)) for p in (token.log_prob, *token.reference_log_probs)),
            f"{token.reason.weight:g} {token.reason.label}",
        ]
        for token in strongest(tokens)
    ]
    alignments = ["--:", "---", *["--:"] * len(titles), "---"]
    table = [["line", "token", *titles, "weight"], alignments, *rows]
    sections = [
        f"# {code(function.name)}",
        escape(verdict.summary),
        *([] if verdict.score.value is None else [f"Its score is {verdict.score.value:.3g}."]),
        *_names(test, verdict),
        "## The strongest evidence",
        "The target leads its references most on these tokens. Names and wording that "
        "could not be guessed point to memory. Common idioms point to skill.",
        _table(table),
        escape(f"The score is {test.formula}. {describe_models(test)}"),
        *_regeneration(test, verdict),
        "## What this means",
        *[CAVEAT] * bool(verdict.findings or verdict.accepted),
        escape(test.blind_spots({function.language.name})),
        *(_what_to_do(verdict) if verdict.findings else ()),
    ]
    return "\n\n".join(sections) + "\n"


def _names(test: MembershipTest, verdict: Verdict) -> list[str]:
    if not verdict.telling_names:
        return []
    rows = [[code(written), code(expected)] for written, expected in verdict.telling_names.items()]
    return [
        "## The names that it expects",
        escape(renaming.restored_reading(test, verdict)),
        _table([["here", "it would call it"], ["---", "---"], *rows]),
    ]


def _what_to_do(verdict: Verdict) -> Iterator[str]:
    yield "## What to do"
    if verdict.age:
        yield escape(verdict.age.message)
    if verdict.function:
        yield "Have the model write it back, with the code action."
    if lines := verdict.lines_to_search:
        yield "Search public code for these lines:"
        yield "\n".join(f"- {code(line.text)}" for line in lines)
    yield f"{DECISION} The quick fix accepts it."


def under_other_names(test: MembershipTest, name: str, levels: Sequence[Renamed]) -> str:
    rows = [list(map(escape, row)) for row in renaming.rows(levels)]
    sections = [
        f"# {code(name)} under other names",
        "Its local variables get random names, more of them in each row. Your file is unchanged.",
        _table([renaming.HEADINGS, ["--:", "--:", "--:", "--:", "---"], *rows]),
        renaming.reading(test, levels),
        escape(describe_models(test)),
    ]
    return "\n\n".join(sections) + "\n"


def _table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _regeneration(test: MembershipTest, verdict: Verdict) -> list[str]:
    if verdict.regeneration is None:
        return []
    sections = [
        "## Regeneration",
        escape(conclusion(test.models.target.title, verdict.regeneration)),
    ]
    if best := verdict.regeneration.best:
        indented = "\n".join(f"    {visible(line.expandtabs(4))}" for line in best.text.split("\n"))
        sections += [*map(escape, evidence_lines(best)), indented]
    return sections
