"""The files beside this one are as releases wrote them. Add to them, and never change one."""

import json
import shutil
from pathlib import Path

import jsonschema
import msgspec
import pytest

from benchmarks.packages import sarif_schema
from memlens.base.storage import config_dir, data_dir, read_toml
from memlens.config.catalog import load_catalog
from memlens.config.settings import load_settings
from memlens.detectors.membership import store
from memlens.detectors.membership.probes import read_probe
from memlens.findings import baseline
from memlens.findings.finding import Place
from memlens.models import hub
from memlens.syntax.outline import Outliner
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, ROOT
from tests.source.test_notebooks import notebook
from tests.support import audit, commit, memlens, write

HERE = Path(__file__).parent
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
SAMPLE = {"a.py": FRESH_PYTHON + "def tiny(): ...\n", "b.js": FRESH_JAVASCRIPT, "c.c": b"\0"}
PINNED_RUN = "--fpr", "0.9999", "--baseline", HERE / "baseline-1.json", "--fail-on", "warning"


def fields(value, path=""):
    """Every field's path, with the type of its value."""
    if isinstance(value, dict):
        return {field for name, inner in value.items() for field in fields(inner, f"{path}.{name}")}
    if isinstance(value, list):
        return {field for inner in value for field in fields(inner, f"{path}[]")}
    return {(path, type(value))}


def test_a_report_has_every_field_that_it_ever_had_and_an_old_baseline_holds(
    tmp_path, default_models
):
    commit(tmp_path, {"README": ""})
    commit(tmp_path, SAMPLE | {"memlens.toml": "fpr = 0.5"})
    pinned, report = (
        json.loads((HERE / "report-1.json").read_text()),
        audit("--diff", "HEAD~", *PINNED_RUN, status=1),  # c.c cannot be searched
    )
    assert fields(pinned) <= fields(report)
    assert [f["status"] for f in report["functions"]] == ["accepted", "too_short", "flagged"]
    for one in (pinned, report, audit("--regenerate", "a.py", "--model", "pythia-70m")):
        jsonschema.validate(one, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report | {"functions": [{"path": "a.py"}]}, SCHEMA)


@pytest.mark.parametrize(("version", "score", "p_value"), [(1, 0.190, 0.32), (2, 0.0369, 0.59)])
def test_a_stored_calibration_still_gives_its_result(
    tmp_path, default_models, version, score, p_value
):
    pinned = HERE / f"calibration-1-score-{version}.json"
    place = store.user_path(store.read_calibration(pinned).identities)
    place.parent.mkdir(parents=True)
    shutil.copy(pinned, place)
    write(tmp_path, {"a.py": FRESH_PYTHON})
    report = audit("--fpr", "0.05")
    assert (report["model"]["calibration"], report["model"]["score_version"]) == ("user", version)
    assert report["functions"][0]["score"] == pytest.approx(score, abs=0.006)
    assert report["functions"][0]["p_value"] == pytest.approx(p_value, abs=0.06)


def test_a_calibration_of_format_2_judges_its_own_languages(tmp_path, default_models):
    pinned = HERE / "calibration-2.json"
    place = store.user_path(store.read_calibration(pinned).identities)
    place.parent.mkdir(parents=True)
    shutil.copy(pinned, place)
    write(tmp_path, {"a.py": FRESH_PYTHON, "b.js": FRESH_JAVASCRIPT})
    report = audit("--fpr", "0.05", "--full-scores", "--restore-names", "always")
    python, javascript = report["functions"]
    assert python["score"] == pytest.approx(0.0369, abs=0.006)
    assert python["p_value"] == pytest.approx(0.19, abs=0.06)
    assert python["restored_names"]
    assert javascript["status"] == "uncalibrated"


def test_sarif_is_valid_and_its_fingerprints_survive_a_move(tmp_path, memorized, monkeypatch):
    def results():
        log = json.loads(memlens("audit", "--format", "sarif").stdout)
        jsonschema.validate(log, json.loads(sarif_schema().read_text(encoding="utf-8-sig")))
        (run,) = log["runs"]
        assert all(rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])
        assert "binary" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
        return run["results"]

    known, cells = memorized["_.max"], notebook(("code", "%%javascript\n" + memorized["_.map"]))
    commit(tmp_path, {"src/a.js": known + known, "src/c.c": b"\0", "src/n.ipynb": cells})
    monkeypatch.chdir("src")
    before = results()
    (tmp_path / "src/a.js").unlink()
    write(tmp_path, {"src/é [x].js": "\n\n" + known + known})
    after = results()
    marks = [sorted(r["partialFingerprints"]["function/v1"] for r in rs) for rs in (before, after)]
    assert marks[0] == marks[1] and len(set(marks[0])) == len(before) - 1 >= 2
    moved = next(result for result in after if result["message"]["text"].startswith("_.max"))
    where = moved["locations"][0]["physicalLocation"]
    assert where["artifactLocation"]["uri"] == "src/%C3%A9%20%5Bx%5D.js"
    assert where["region"] == {"startLine": 3, "endLine": 12}
    assert r"\[x\]" in moved["message"]["text"]


def test_settings_profiles_and_pins_open_whole(tmp_path):
    shutil.copy(HERE / "memlens-1.toml", config_dir() / "memlens.toml")
    shutil.copy(HERE / "models-1.toml", config_dir() / "models.toml")
    shutil.copy(HERE / "revisions-1.json", data_dir() / "revisions.json")
    for stored, loaded in (
        (read_toml(HERE / "memlens-1.toml"), load_settings(None, {}, "flags")),
        (read_toml(HERE / "models-1.toml")["models"]["ours"], load_catalog()["ours"]),
    ):
        stored.pop("format", None)
        assert msgspec.json.decode(msgspec.json.encode(loaded)).items() >= stored.items()
    hub.pin("owner/other", None, "b" * 40)
    commits = json.loads((data_dir() / "revisions.json").read_text())["commits"]
    assert commits == {"owner/model@main": "a" * 40, "owner/other@main": "b" * 40}


def test_settings_that_extend_others_keep_their_meaning(tmp_path):
    shutil.copy(HERE / "extending-1.toml", tmp_path / "memlens.toml")
    shutil.copy(HERE / "extended-1.toml", tmp_path)
    loaded = load_settings(tmp_path, {}, "flags")
    assert (loaded.fpr, loaded.exclude) == (0.005, ("build/*", "!build/kept/"))
    assert (loaded.licences.allow, loaded.licences.deny) == (("*",), ("GPL-*", "MPL-*"))


def test_a_probe_opens_whole():
    probe = read_probe(HERE / "probe-1.safetensors")
    assert (probe.identity, probe.digest, probe.objection) == (
        "owner/model@a",
        "8ac610131c88d299",
        None,
    )
    assert probe.was_fitted_on("def f(): ...") and list(probe.classifiers) == [1]


def test_a_baseline_keeps_fields_that_a_user_added(tmp_path):
    content = json.loads((HERE / "baseline-1.json").read_text()) | {"owner": "legal"}
    content["accepted"][0]["ticket"] = 7
    write(tmp_path, {baseline.FILENAME: json.dumps(content)})
    (function,) = Outliner("b.js").outline(FRESH_JAVASCRIPT).functions
    (path,) = baseline.accept([(Place(tmp_path / "b.js", None, function), "verbatim")], "ours", [])
    after = json.loads(path.read_text())
    assert after["owner"] == "legal" and len(after["accepted"]) == 2
    assert content["accepted"][0] in after["accepted"]
