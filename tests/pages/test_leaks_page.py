import json

from memlens.report.leaks_data import leaks_json
from memlens.report.leaks_page import leaks_html
from tests.pages.samples import leakage


def test_held_out_records_are_counted_even_if_too_few_to_calibrate():
    summary = json.loads(leaks_json(leakage()))["summary"]
    assert (summary["held_out"], summary["verbatim_held_out"]["checked"]) == (8, 8)


def test_a_model_that_gives_nothing_back_is_not_cleared():
    page = leaks_html(leakage(leaks=False), [])
    assert "Nothing was written back from the 2 records tried." in page and "no clearance" in page
