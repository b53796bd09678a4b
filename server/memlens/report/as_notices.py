"""A third-party notices file: each source of code, its copyright lines and its licence's text."""

from collections.abc import Iterator

from memlens.analysis.audit import Audit
from memlens.base.wording import visible
from memlens.licences.catalog import standard_text
from memlens.licences.expressions import licences_in, without_variant
from memlens.licences.marking import Setting
from memlens.licences.prose import read_prose
from memlens.licences.rulebook import Kind
from memlens.report.components import Component, components, scope

_WIDTH = 80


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
    found = component.first
    source, licence = found.source, found.licence
    facts = [
        f"{source.title} ({source.purl})" if source.purl else source.title,
        *(url for url in component.urls if url != source.title),
        *(component.copyrights or ["No copyright line is known."]),
        f"Licence: {licence.expression}",
        f"Used in: {', '.join(dict.fromkeys(own.path for own in component.occurrences))}",
    ]
    yield from map(visible, facts)
    texts = {
        text.strip("\n"): path
        for own in component.occurrences
        for path, text in own.found.licence.texts()
    }
    for text, path in texts.items():
        yield from ("", f"--- From {visible(path)} ---", "", text)
    if not licence.is_named:
        yield from ("", f"TO DO: {visible(licence.where)}. {found.ruling.obligation}")
        return
    for name in (part for chosen in found.ruling.chosen for part in chosen.split(" WITH ")):
        if any(_is_text_of(name, text) for text in texts):
            continue
        if standard := standard_text(name):
            yield from ("", f"--- {name}, in its standard text ---", "", standard)
        else:
            yield from ("", f"TO DO: add the text of {name}, which the source does not carry.")


def _is_text_of(name: str, text: str) -> bool:
    """Whether a text has the licence's whole terms, and does not just refer to them."""
    whole = (n for n in read_prose(text, Setting.LICENCE_FILE).named if n.kind is Kind.TEXT)
    names = (name for licence in whole for name in licences_in(licence.expression))
    return without_variant(name) in map(without_variant, names)
