"""One function for a terminal, token by token."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memlens.analysis.verdicts import Verdict
from memlens.base.wording import heat_level, percent, visible
from memlens.detectors.membership.scoring import Renamed
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.tokens import Token, strongest
from memlens.findings.regeneration import conclusion, evidence_lines
from memlens.findings.rules import CAVEAT, expected_names
from memlens.report import renaming
from memlens.report.as_text import describe_models, listing

_HEAT = ("", "black on #fff3c4", "black on #ffdd8a", "black on #ffb65c", "black on #ff8a4c")


def explanation(
    test: MembershipTest, verdict: Verdict, levels: Sequence[Renamed], *, every_token: bool
) -> Iterator[RenderableType]:
    function, tokens = verdict.as_scored
    yield Text(visible(verdict.summary))
    if names := verdict.telling_names:
        yield Text(visible(f"{renaming.restored_reading(test, verdict)} {expected_names(names)}"))
    if verdict.score.value is not None:
        p_value = f", p = {verdict.score.p_value:.2g}" if verdict.score.p_value else ""
        counted = sum(bool(token.reason.weight) for token in tokens)
        yield Text(
            f"Score {verdict.score.value:.3g}{p_value}, from {counted} of its {len(tokens)} tokens."
        )
        yield Text(f"The score is {test.formula}.", "dim")
    yield Text(visible(describe_models(test)) + "\n", "dim")
    yield from _listing(tokens, function.start_line)
    legend = zip(("1.5", "3", "10", "50"), _HEAT[1:], strict=True)
    yield Text.assemble(
        "\nThe target is at least ",
        Text(" ").join(Text(f" {factor} ", style) for factor, style in legend),
        " times as sure as its references. Faint tokens do not count.\n",
    )
    yield Text(
        "Every token:" if every_token else "The strongest evidence (--all lists every token):"
    )
    yield _table(test, verdict, tokens if every_token else strongest(tokens))
    if levels:
        yield Text("\nUnder other names", "bold")
        yield from _renaming(test, levels)
    yield from _regeneration(test, verdict)
    flagged = verdict.findings or verdict.accepted
    yield Text(
        f"\n{CAVEAT if flagged else visible(test.blind_spots({function.language.name}))}", "dim"
    )


def _renaming(test: MembershipTest, levels: Sequence[Renamed]) -> Iterator[RenderableType]:
    if len(levels) < 2:
        yield Text(renaming.NO_NAMES)
        return
    table = Table(*renaming.HEADINGS, box=None, header_style="bold")
    for row in renaming.rows(levels):
        table.add_row(*(Text(visible(cell)) for cell in row))
    yield table
    yield Text(renaming.reading(test, levels))


def _regeneration(test: MembershipTest, verdict: Verdict) -> Iterator[Text]:
    if verdict.regeneration is None:
        return
    yield Text("\nRegeneration", "bold")
    yield Text(visible(conclusion(test.models.target.title, verdict.regeneration)))
    if not (best := verdict.regeneration.best):
        return
    yield from (Text(visible(line)) for line in evidence_lines(best))
    yield from listing(best.text)
    for model, text in zip(test.models.references, best.reference_texts, strict=False):
        yield Text(visible(f"From the same prompt, {model.title} wrote:"))
        yield from listing(text)


def _listing(tokens: Sequence[Token], first_line: int) -> Iterator[Text]:
    lines = [Text()]
    for token in tokens:
        style = _HEAT[heat_level(token.advantage)] if token.reason.weight else "dim"
        for index, piece in enumerate(token.text.split("\n")):
            if index:
                lines.append(Text())
            lines[-1].append(visible(piece.replace("\t", "    ")), style)
    for number, line in enumerate(lines, start=first_line):
        yield Text.assemble((f"{number:>5}  ", "dim"), line)


def _table(test: MembershipTest, verdict: Verdict, tokens: Sequence[Token]) -> Table:
    table = Table(box=None, header_style="bold")
    table.add_column("line", justify="right")
    table.add_column("token", overflow="fold")
    for model in test.models.all:
        table.add_column(Text(visible(model.title)), justify="right")
    if test.method.uses_z:
        table.add_column("Z", justify="right")
    table.add_column("expected", overflow="fold")
    table.add_column("weight")
    function, _ = verdict.as_scored
    for token in tokens:
        table.add_row(
            str(function.line_at(token.start)),
            Text(f'"{visible(token.text)}"'),
            *map(percent, (token.log_prob, *token.reference_log_probs)),
            *([f"{token.z:.2f}"] if test.method.uses_z else []),
            Text("" if token.was_expected else f'"{visible(token.expected)}"'),
            f"{token.reason.weight:g} {token.reason.label}",
        )
    return table
