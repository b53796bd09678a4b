"""memlens with one more detector and its row, and no other change."""

from memlens.analysis.analysis import DETECTORS
from memlens.cli.main import main
from memlens.detectors.protocol import Detector
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import RULES, Rule, Words


class Todos(Detector):
    name = "toy"

    def __init__(self, resources):
        self.lines = resources.results.setdefault("todo", {})

    def examine(self, request):
        for text in (document.outline.text for document in request.documents):
            self.lines[text] = [n for n, line in enumerate(text.split("\n"), 1) if "TODO" in line]

    def findings(self, document):
        for line in self.lines.get(document.outline.text, ()):
            region = document.outline.region("a note", line, line)
            yield Finding("todo", "warning", Place.of(document, region), region.text.split()[-1])


def describe(what):
    return Words(f"Somebody meant to {what}.", f"left to {what}", what)


DETECTORS.append(Todos)
RULES["todo"] = Rule("Todo", "warning", "Unfinished work", "A comment says so.", describe)
main()
