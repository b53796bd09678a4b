"""A reviewed project and a fine-tune's leakage. As a program, it writes their pages."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from memlens.detectors.membership.methods import DEFAULT
from memlens.findings.evidence import Recited
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import SECRET
from memlens.findings.secrets import Leak, secret_region
from memlens.report import as_html
from memlens.report.audit_page import excerpts
from memlens.report.leaks_page import leaks_html
from memlens.source.secrets import Candidate
from memlens.source.training import Address
from memlens.studies.leaks.leakage import Leakage
from memlens.studies.leaks.records import Examined
from tests.copies.samples import GPL_HEADER, KILN, MIT, SAMPLES, TIDES, add, manifest, renamed
from tests.support import commit, memlens, write

OPTIONS = "--model", "none", "--index", "../index"
# One function that is long enough to be cut.
LONG = KILN.replace("kilnCurve", "kilnLog").replace(
    "  return {",
    "".join(f'  vent.note("firing {n} of the bisque", soak * {n + 2});\n' for n in range(120))
    + "  return {",
)
_PASTED = """\
# Copied from https://stackoverflow.com/a/1234567
def ferry_fare(crossing):
    return crossing.miles * 3 + crossing.toll
"""


def reviewed(folder):
    """Make `folder/project`, with a finding in every state. Change to it, and give its commit."""
    sources = {
        "tides": {"tides.py": GPL_HEADER + TIDES},
        "kiln": {"kiln.js": LONG, "LICENSE": MIT},
        "bells": {"bells.c": SAMPLES["bells.c"], "LICENSE": MIT},
        "hives": {"hives.go": GPL_HEADER.replace("#", "//") + SAMPLES["hives.go"]},
        "looms": {"looms.rs": SAMPLES["looms.rs"]},
        "cheese": {"cheese.rb": GPL_HEADER + SAMPLES["cheese.rb"]},
    }
    for name, files in sources.items():
        write(folder / name, files | manifest(name, "2.1.0"))
    add(folder / "index", *(folder / name for name in sources))
    files = {name: SAMPLES[name] for name in ("bells.c", "hives.go", "looms.rs", "cheese.rb")}
    files |= {"z_tides.py": renamed("tides.py"), "a_kiln.js": LONG, "ferry.py": _PASTED}
    files |= {"memlens.toml": '[licences]\ndeny = ["AGPL-*"]\n', "LICENSE": MIT}
    write(folder / "project", files | manifest("marina", "3.0.0"))
    os.chdir(folder / "project")
    memlens("attribute", "bells.c", *OPTIONS[2:])
    memlens("accept", "hives.go", "--reason", "Licensed by its author in 2029", *OPTIONS)
    memlens("accept", "looms.rs", "--not-a-copy", "--reason", "We wrote it first", *OPTIONS)
    correction = "--source", "pkg:gem/dairy@1.0", "--licence", "ISC"
    memlens("accept", "cheese.rb", *correction, "--reason", "It is older than cheese", *OPTIONS)
    return commit(Path(), {})


def _record(row, score=1.0, recited=None, secret=None, written=0):
    address, findings = Address(Path("train.jsonl"), row), ()
    if secret:
        leak = Leak("adapter", ("base",), secret, 20, "", written, 30, 50.0)
        region = secret_region("x" * 20, Candidate(0, 20, secret), leak.label, None)
        findings = (Finding(SECRET, leak.severity, Place(address.path, None, region, row), leak),)
    held = (hash(secret),) if secret else ()
    whole = recited and Recited("adapter", 60, recited)
    return Examined(address, bytes([row]), 1, score, whole, findings, held, held, 0)


def leakage(*, leaks=True):
    """With 8 held-out records, which are too few for a calibration."""
    target, base = (SimpleNamespace(name=name, title=name) for name in ("adapter", "base"))
    models = SimpleNamespace(target=target, references=[base], identities=[], is_fine_tune=True)
    records = [_record(1, 0.5), _record(2, 2.5)]
    if leaks:
        records += [_record(3, recited=0.4), _record(4, recited=0.9)]
        records += [_record(5, secret="password", written=9), _record(6, secret="key", written=20)]
        records += [_record(row, secret="token", written=20) for row in (7, 8)]
    held_out = [_record(row) for row in range(100, 108)]
    return Leakage(models, DEFAULT, 0.01, records, len(records), held_out, 0, [], [], 0, False)


if __name__ == "__main__":
    home = Path(sys.argv[1])
    print(reviewed(home))
    # With these, a small page has the cuts and the late findings of a huge one.
    with (
        patch.object(as_html, "_PARSED_AT_ONCE", 4),
        patch.object(excerpts, "MAX_FINDING_CHARACTERS", 4_000),
    ):
        memlens("audit", *OPTIONS, "--output", home / "audit.html")
    (home / "leaks.html").write_text(leaks_html(leakage(), []), encoding="utf-8")
