"""A baseline with every kind of decision, and the step from the first format to the second."""

import json
from pathlib import Path

from memlens.base.storage import data_dir
from memlens.findings import baseline
from tests.copies.samples import GPL_HEADER, MIT, SAMPLES, add
from tests.copies.test_deciding import NONE, accept, is_kept_by_prune
from tests.support import audit, refusal, write

STORED = Path(__file__).with_name("baseline-2.json")
DECIDED = {
    "kiln.js": ("accepted", "MIT"),
    "tides.py": ("accepted", "ISC"),
    "hives.go": ("not_a_copy", "MIT"),
    "cheese.rb": (None, "MIT"),  # it has expired
}


def copied_project(folder, source):
    files = {name: SAMPLES[name] for name in DECIDED}
    write(source, files | {"tides.py": GPL_HEADER + SAMPLES["tides.py"], "LICENSE": MIT})
    add(data_dir() / "index", source)
    write(folder, files)


def decided():
    findings = audit(*NONE)["findings"]
    return {f["path"]: (f.get("decision"), f["source"]["licence"]) for f in findings}


def test_stored_decisions_hold(tmp_path, tmp_path_factory):
    copied_project(tmp_path, tmp_path_factory.mktemp("sources") / "crafts")
    write(tmp_path, {baseline.FILENAME: STORED.read_text()})
    assert decided() == DECIDED and is_kept_by_prune()
    for right, wrong in (('"ISC"', '"Mine"'), ("2001-02-03", "soon"), ("not_a_copy", "maybe")):
        write(tmp_path, {baseline.FILENAME: STORED.read_text().replace(right, wrong)})
        assert "is damaged" in refusal("audit", *NONE)
    write(tmp_path, {baseline.FILENAME: '{"format": 3}'})
    assert "Upgrade memlens" in refusal("audit", *NONE)


def test_only_a_decision_with_terms_raises_the_format(tmp_path, tmp_path_factory):
    copied_project(tmp_path, tmp_path_factory.mktemp("sources") / "crafts")
    accept("kiln.js")
    content = json.loads((tmp_path / baseline.FILENAME).read_text())
    assert content["format"] == 1
    content["accepted"][0] |= {"until": "2001-01-01", "decision": "Legal agrees"}  # a user's own
    write(tmp_path, {baseline.FILENAME: json.dumps(content)})
    assert decided()["kiln.js"] == DECIDED["kiln.js"]
    accept("hives.go", "--not-a-copy")
    content = json.loads((tmp_path / baseline.FILENAME).read_text())
    (kiln,) = (entry for entry in content["accepted"] if entry["path"] == "kiln.js")
    assert (content["format"], kiln["user_decision"]) == (2, "Legal agrees")
    assert decided()["kiln.js"] == DECIDED["kiln.js"]
