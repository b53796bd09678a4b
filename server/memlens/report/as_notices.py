"""A third-party notices file: each copied source, its copyright lines and its licence's text."""

from collections.abc import Iterator

from memlens.analysis.audit import Audit
from memlens.base.wording import visible
from memlens.findings.copies import CONFLICTING, UNKNOWN
from memlens.index import notices, terms
from memlens.report.components import Component, components, scope

_WIDTH = 80
_WHOLE = 0.7  # of a licence's standard length. A shorter text only refers to the licence.


def render_notices(audit: Audit) -> str:
    found = components(audit)
    opening = "This project holds code from these sources." if found else "No copy was found."
    lines = ["THIRD-PARTY NOTICES", "", opening]
    for component in found:
        lines += "", "=" * _WIDTH, *_section(component)
    lines += "", "=" * _WIDTH, f"Made by memlens. {scope(audit)} This is not legal advice."
    every = (line for text in lines for line in text.replace("\f", "").split("\n"))
    return "".join(f"{visible(line.expandtabs()).rstrip()}\n" for line in every)


def _section(component: Component) -> Iterator[str]:
    copy = component.first
    source, licence = copy.source, copy.licence
    facts = [
        f"{source.title} ({source.purl})" if source.purl else source.title,
        *(component.copyrights or ["The source has no copyright line."]),
        f"Licence: {licence.expression}",
        f"Used in: {', '.join(dict.fromkeys(own.path for own in component.occurrences))}",
    ]
    yield from map(visible, facts)
    texts = {
        text.strip("\n"): path
        for own in component.occurrences
        for path, text in own.copy.licence.texts()
    }
    for text, path in texts.items():
        yield from ("", f"--- From {visible(path)} ---", "", text)
    if licence.expression in (UNKNOWN, CONFLICTING):
        yield from ("", f"TO DO: {visible(licence.where)}. {copy.ruling.obligation}")
        return
    for name in (part for chosen in copy.ruling.chosen for part in chosen.split(" WITH ")):
        standard = terms.standard_text(name)
        if not any(_is_text_of(name, text, standard) for text in texts):
            missing = f"TO DO: add the text of {name}, which the source does not carry."
            yield from (
                ("", f"--- {name}, as SPDX gives it ---", "", standard)
                if standard
                else ("", missing)
            )


def _is_text_of(name: str, text: str, standard: str | None) -> bool:
    is_whole = len(text) >= _WHOLE * len(standard or "")
    named = notices.licence_text(text) if is_whole else None
    return bool(named and notices.families(name) <= notices.families(named))
