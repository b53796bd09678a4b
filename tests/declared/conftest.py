"""A small project, and its declarations as an audit with no index gives them."""

import pytest

from tests.copies.samples import MIT
from tests.support import audit, write

# In two parts, or tools that read tags would take these files to have one.
SPDX = "SPDX-"
TAG = f"{SPDX}License-Identifier:"
AGPL = f"# {TAG} AGPL-3.0-only\n"
TIDE = """\
def tide_height(moon, basin):
    swell = moon.phase * 29.53 + basin.funnel / 7
    for bar in basin.sandbars:
        swell -= bar.shoal(moon.perigee, 0.061)
    basin.chart.mark(moon.age, swell // 11)
    return swell * basin.neap_ratio
"""
OURS = """\
def invoice_total(invoice, customer):
    discount = customer.loyalty_years * invoice.rebate
    return sum(line.price for line in invoice.lines) - discount
"""


@pytest.fixture(autouse=True)
def project(own_folders, tmp_path):
    write(tmp_path, {"LICENSE": MIT, "ours.py": OURS})
    write(tmp_path, {"pyproject.toml": '[project]\nname = "harbour"\n'})
    return tmp_path


def declared(*arguments):
    return [f for f in audit("--model", "none", *arguments)["findings"] if f["code"] == "declared"]


@pytest.fixture
def found(project):
    """Write some files, and give the project's findings."""

    def run(files, *arguments):
        write(project, files)
        return declared(*arguments)

    return run


@pytest.fixture
def above(found):
    """Give the findings of a comment above a function."""
    return lambda words: found({"tide.py": f"{OURS}\n\n{commented(words)}{TIDE}"})


def commented(words, mark="#"):
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in words.strip().split("\n"))
