"""How many findings a reviewer would keep, and how many real copies get one."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.copies.corpus import Half
from benchmarks.rates import share, table
from benchmarks.real.audits import Found, Project, findings, projects, report
from benchmarks.real.labels import DECLARATIONS, DECLARED, MATCHES, label_of, labels, shared_lines


def _label(found: Found, name: str) -> str:
    if label := label_of(found, name):
        return label
    raise SystemExit(f"{found} has no label. See benchmarks/real/sheets.py.")


def _count_copies(project: Project) -> Counter[str]:
    today, earlier = findings(project, "today", "copied"), findings(project, "release", "copied")
    real = [found for found in earlier if _label(found, MATCHES) == "copy"]
    every = [*today, *findings(project, "today", "declared")]
    counts = Counter(_label(found, MATCHES) for found in today)
    return counts + Counter(
        lines=report(project, "today")["coverage"]["examined_lines"],
        findings=len(today),
        similar=len(findings(project, "today", "similar")),
        earlier=len(earlier),
        earlier_real=len(real),
        earlier_idioms=sum(_label(found, MATCHES) == "idiom" for found in earlier),
        kept=sum(any(shared_lines(found, other) for other in today) for found in real),
        kept_or_declared=sum(any(shared_lines(found, other) for other in every) for found in real),
    )


def copies(half: Half) -> Iterator[str]:
    counts = {project.name: _count_copies(project) for project in projects(half)}
    total = counts["All"] = sum(counts.values(), Counter())
    keys = "lines", "findings", "copy", "idiom", "similar", "earlier", "earlier_real", "kept"
    yield table(["project", *keys], [[name, *(c[k] for k in keys)] for name, c in counts.items()])
    lines = total["lines"] / 100_000
    yield (
        f"Real: {share(total['copy'], total['findings'])} of today's findings, and "
        f"{share(total['earlier_real'], total['earlier'])} of the release's. "
        f"Idioms in 100,000 lines: {total['idiom'] / lines:.2f}, and "
        f"{total['earlier_idioms'] / lines:.2f}. "
        f"Of the release's real copies, {share(total['kept'], total['earlier_real'])} are still "
        f"copies, and {share(total['kept_or_declared'], total['earlier_real'])} findings.\n"
    )


def _count_declarations(project: Project) -> Counter[str]:
    declared = findings(project, "today", "declared")
    every = [*declared, *findings(project, "today", "copied")]
    known = [
        found
        for (name, _), in_file in labels(DECLARATIONS).items()
        for found in in_file
        if name == project.name
    ]
    return Counter(
        findings=len(declared),
        real=sum(_label(found, DECLARED) == "real" for found in declared),
        known=len(known),
        found=sum(any(shared_lines(found, other) for other in every) for found in known),
    )


def declarations(half: Half) -> Iterator[str]:
    counts = {project.name: _count_declarations(project) for project in projects(half)}
    total = counts["All"] = sum(counts.values(), Counter())
    keys = "findings", "real", "known", "found"
    yield table(["project", *keys], [[name, *(c[k] for k in keys)] for name, c in counts.items()])
    yield (
        f"{share(total['real'], total['findings'])} of the declared findings are real, and "
        f"{share(total['found'], total['known'])} of the declared copies get a finding.\n"
    )
