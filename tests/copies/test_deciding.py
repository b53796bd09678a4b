"""A reviewer's decisions: what each is about, how long it holds, and what is handed over."""

import json
from dataclasses import replace
from datetime import date

import pytest

from memlens.base.storage import data_dir
from memlens.detectors.copies import matching
from memlens.findings import baseline
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, add, manifest, renamed
from tests.support import audit, commit, git, memlens, refusal, write

NONE = "--model", "none"
GLAZE = """\
function glazeBatch(recipe, buckets, sieve) {
  const water = recipe.gravity > 1.45 ? 0.82 : 1.07;
  const lumpy = buckets.find((bucket) => bucket.mesh < sieve.finest * 3);
  let frit = recipe.fritGrams * water + 17 * buckets.length;
  while (lumpy && frit > recipe.saturation) {
    sieve.shake(lumpy.slurry, Math.ceil(frit / 230));
    frit -= lumpy.bentonite * 4.5;
  }
  if (frit < 55) throw new TypeError("the glaze will crawl off the rim");
  return [frit, water * sieve.area - 610, recipe.flocculant];
}
"""


def states(*arguments):
    """Give each finding's decision, or else its severity, by its file and name."""
    findings = audit(*NONE, *arguments)["findings"]
    return {f"{f['path']} {f['name']}": f.get("decision", f["severity"]) for f in findings}


def only_finding():
    (finding,) = audit(*NONE)["findings"]
    return finding


def handed_over():
    forms = "notices", "cyclonedx", "spdx"
    return "".join(memlens("audit", *NONE, "--format", form).stdout for form in forms)


def accept(*arguments):
    return memlens("accept", *arguments, "--reason", "Private words").stdout


def is_kept_by_prune():
    return "nothing to prune" in memlens("accepted", "prune").stdout


def as_older_release_wrote(folder):
    content = json.loads((folder / baseline.FILENAME).read_text())
    for entry in content["accepted"]:
        del entry["shapes"], entry["decided_on"]
    write(folder, {baseline.FILENAME: json.dumps(content)})


@pytest.fixture
def pottery(tmp_path_factory):
    """A source with two functions, one after the other."""
    folder = tmp_path_factory.mktemp("sources") / "pottery"
    write(folder, {"pots.js": KILN + GLAZE, "LICENSE": MIT, **manifest("pottery")})
    add(data_dir() / "index", folder)
    return folder


@pytest.fixture
def rematch(monkeypatch):
    """Give a function that changes how each match is cut or judged, as another release might."""
    copies_in = matching.copies_in

    def install(change):
        def changed(*arguments, **options):
            return [new for copy in copies_in(*arguments, **options) for new in change(copy)]

        monkeypatch.setattr(matching, "copies_in", changed)

    return install


def test_a_decision_records_who_and_when_and_neither_is_handed_over(tmp_path, sources):
    commit(tmp_path, {"a.py": TIDES})
    git(tmp_path, "config", "user.name", "Rita Reviewer")
    git(tmp_path, "config", "user.email", "rita@example.invalid")
    accept("a.py:1", "--until", "2999-01-31")
    finding, today = only_finding(), date.today().isoformat()
    assert (finding["status"], finding["decision"]) == ("accepted", "accepted")
    assert finding["decided_by"] == "Rita Reviewer <rita@example.invalid>"
    assert (finding["decided_on"], finding["until"]) == (today, "2999-01-31")
    assert f"invalid> on {today} until 2999-01-31" in memlens("accepted", "list").stdout
    text = handed_over()
    assert "tides" in text and "Rita" not in text and "Private" not in text


def test_an_expired_decision_reopens_its_finding(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES})
    accept("a.py:1", "--until", date.today().isoformat())
    assert only_finding()["status"] == "accepted"
    for terms in ([], ["--not-a-copy"], ["--licence", "MIT"]):
        accept("a.py:1", "--until", "2001-02-03", *terms)
        finding = only_finding()
        assert (finding["status"], finding["severity"]) == ("open", "warning")
        assert "expired: it held until 2001-02-03" in finding["message"] and finding["expired"]
    assert "expired]" in memlens("accepted", "list").stdout and is_kept_by_prune()


def test_what_is_not_a_copy_is_not_handed_over_whatever_its_source(tmp_path, sources):
    write(tmp_path, {"b.js": KILN})
    accept("b.js:1", "--not-a-copy")
    assert states() == {"b.js kilnCurve": "not_a_copy"} and "Harbour" not in handed_over()
    assert "no copy to attribute" in memlens("attribute", ".").stderr
    assert "marked as not a copy" in refusal("attribute", "b.js:1")
    write(sources / "oven", {"oven.js": GPL_HEADER.replace("#", "//") + KILN})
    add(other := sources / "other", sources / "oven")
    assert states("--index", other) == {"b.js kilnCurve": "not_a_copy"}


def test_a_corrected_origin_is_handed_over_without_the_wrong_one(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES})
    said = accept("a.py", "--source", "pkg:pypi/moon@2.0", "--licence", "isc")
    assert "now from moon 2.0 (ISC)" in said
    finding = only_finding()
    assert (finding["decision"], finding["source"]["licence"]) == ("accepted", "ISC")
    text = handed_over()
    assert "pkg:pypi/moon@2.0" in text and "ISC, in its standard text" in text
    assert not any(word in text for word in ("Tide Table", "GPL", "tides"))
    for form in ("html", "sarif", "text"):
        memlens("audit", *NONE, "--format", form)
    memlens("attribute", "a.py:1")
    assert "From moon 2.0" in (tmp_path / "a.py").read_text()
    assert only_finding()["decision"] == "attributed"


def test_a_correction_to_a_denied_licence_is_no_acceptance(tmp_path, sources):
    write(tmp_path, {"a.py": TIDES, "b.js": KILN})
    assert "stays open" in accept("b.js:1", "--licence", "AGPL-3.0-only")
    assert "stays open" in accept("a.py:1", "--source", "https://github.com/sea/moon/blob/x.py")
    assert set(states().values()) == {"warning"}
    assert "Released under the MIT" not in handed_over()
    accept(".")
    assert set(states().values()) == {"accepted"}
    assert "Licence: AGPL-3.0-only" in handed_over() and "github.com/sea/moon" in handed_over()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--until", "soon"], "not a date"),
        (["--licence", "GPL"], "not an SPDX expression"),
        (["--source", "kiln"], "neither a package URL"),
        (["--source", "https://me:secret@example.invalid/a"], "a user or a password"),
        (["--not-a-copy", "--licence", "MIT"], "no origin or licence to correct"),
        (["--from", "tides"], "no open finding from tides"),
        (["absent.js"], "absent.js does not exist"),
    ],
)
def test_bad_input_is_named_and_decides_nothing(tmp_path, sources, arguments, complaint):
    write(tmp_path, {"b.js": KILN})
    assert complaint in refusal("accept", "b.js", "--reason", "Ours", *arguments)
    assert not (tmp_path / baseline.FILENAME).exists()


def test_a_folder_or_a_source_is_accepted_as_it_is_now(tmp_path, sources):
    commit(tmp_path, {"lib/b.js": KILN, "lib/a.py": TIDES})
    accept("lib", "--from", "KILN")
    assert states() == {"lib/b.js kilnCurve": "accepted", "lib/a.py slack_water": "warning"}
    memlens("accept", "lib", "--reason", "Later")
    assert {entry.reason for entry in baseline.read(tmp_path / baseline.FILENAME)} == {
        "Private words",
        "Later",
    }
    write(sources / "kiln", {"glaze.js": GLAZE})
    add(data_dir() / "index", sources / "kiln")
    write(tmp_path, {"lib/c.js": GLAZE})
    assert states()["lib/c.js glazeBatch"] == "note"


def test_accepting_one_of_two_identical_copies_says_that_it_settles_both(tmp_path, sources):
    commit(tmp_path, {"a.js": KILN, "deep/b.js": renamed("kiln.js")})
    assert "deep/b.js:1 has the same code" in accept("a.js:1")
    assert set(states().values()) == {"accepted"}


@pytest.mark.parametrize("way", ["accepted", "older", "not_a_copy", "attributed"])
def test_a_decision_holds_when_the_next_function_is_pasted_below(tmp_path, pottery, way):
    write(tmp_path, {"a.js": KILN})
    if way == "attributed":
        memlens("attribute", "a.js")
    else:
        accept("a.js:1", *["--not-a-copy"] * (way == "not_a_copy"))
    if way == "older":
        as_older_release_wrote(tmp_path)
    write(tmp_path, {"a.js": (tmp_path / "a.js").read_text() + GLAZE})
    decision = "accepted" if way == "older" else way
    assert states() == {"a.js kilnCurve": decision, "a.js glazeBatch": "note"}
    (new,) = (f for f in audit(*NONE)["findings"] if f["status"] == "open")
    assert (new["source"]["start_line"], new["source"]["end_line"]) == (12, 22)
    assert is_kept_by_prune()
    accept("a.js")
    assert states() == {"a.js kilnCurve": decision, "a.js glazeBatch": "accepted"}


def test_new_code_on_an_accepted_line_is_open(tmp_path, pottery):
    write(tmp_path, {"a.js": KILN.replace("\n", " ")})
    accept("a.js:1")
    write(tmp_path, {"a.js": (KILN + GLAZE).replace("\n", " ")})
    assert only_finding()["status"] == "open"


def cut_in_two(copy):
    first, last = copy.lines
    return copy.part(first, first + 10), copy.part(first + 11, last)


CHANGES = {
    "cut": cut_in_two,
    "trimmed": lambda copy: [copy.part(copy.lines[0] + 2, copy.lines[1] - 3)],
    "similar": lambda copy: [replace(copy, is_similar=True)],
    "another first": lambda copy: [
        replace(copy, source=replace(copy.source, name="clay"), others=[copy.source])
    ],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("way", ["entry", "older entry", "snippet", "comment"])
def test_a_decision_outlives_a_change_in_matching(tmp_path, pottery, rematch, way, change):
    comment = "// memlens: ignore[copied] Bought\n" if way == "comment" else ""
    write(tmp_path, {"a.js": comment + KILN + GLAZE})
    if way == "snippet":
        memlens("attribute", "a.js")
    elif way != "comment":
        accept("a.js")
    if way == "older entry":
        as_older_release_wrote(tmp_path)
    rematch(CHANGES[change])
    write(tmp_path, {"memlens.toml": "similar = true"})
    assert set(states().values()) == {"attributed" if way == "snippet" else "accepted"}
    (tmp_path / "memlens.toml").unlink()
    assert is_kept_by_prune() and "Used in: a.js" in handed_over()


def test_an_older_entry_is_found_though_it_ends_within_lines(tmp_path, pottery, rematch):
    def shortened(copy):
        first, *middle, last = copy.part(3, 19).matched
        ends = first._replace(shapes=first.shapes[6:]), last._replace(shapes=last.shapes[:-4])
        return [replace(copy.part(3, 19), matched=[ends[0], *middle, ends[1]])]

    write(tmp_path, {"a.js": KILN + GLAZE})
    rematch(shortened)
    accept("a.js")
    as_older_release_wrote(tmp_path)
    rematch(lambda copy: [copy.part(4, 18)])
    assert set(states().values()) == {"accepted"} and is_kept_by_prune()


@pytest.mark.parametrize("is_older", [False, True])
def test_prune_keeps_an_entry_while_its_code_is_there(tmp_path, sources, rematch, is_older):
    write(tmp_path, {"b.js": KILN})
    accept("b.js")
    if is_older:
        as_older_release_wrote(tmp_path)
    rematch(lambda copy: [])
    assert is_kept_by_prune()
    write(tmp_path, {"b.js": GLAZE})
    assert not is_kept_by_prune()


def test_a_similar_match_is_decided_on_only_by_request(tmp_path, sources, rematch):
    write(tmp_path, {"b.js": KILN})
    rematch(CHANGES["similar"])
    assert "no finding" in refusal("accept", "b.js:1", "--reason", "Ours", *NONE)
    assert "no copy to attribute" in memlens("attribute", ".").stderr
    assert "Harbour" not in handed_over()
    accept("b.js:1", "--code", "similar")
    assert "Harbour" in handed_over()
    (tmp_path / baseline.FILENAME).unlink()
    memlens("attribute", "b.js:1")
    assert "Harbour" in handed_over()


@pytest.mark.parametrize(
    "terms", [["--until", "2999-12-31"], ["--not-a-copy"], ["--licence", "MIT"]]
)
def test_a_changed_decision_has_another_effect(tmp_path, sources, terms):
    write(tmp_path, {"a.py": TIDES})
    accept("a.py:1", "--until", "2999-01-01")
    (before,) = baseline.read(tmp_path / baseline.FILENAME)
    memlens("accept", "a.py:1", "--until", "2999-01-01", "--reason", "Other words")
    assert baseline.read(tmp_path / baseline.FILENAME)[0].effect == before.effect
    accept("a.py:1", "--until", "2999-01-01", *terms)
    assert baseline.read(tmp_path / baseline.FILENAME)[0].effect != before.effect


@pytest.mark.parametrize("arguments", [("",), (".", "--from", ""), (".", "--not-a-copy")])
def test_a_slip_does_not_decide_on_everything(tmp_path, sources, arguments):
    commit(tmp_path, {"a.js": KILN, "b.py": TIDES})
    if "--not-a-copy" in arguments:
        accept(".")
    before = states()
    refusal("accept", *arguments, "--reason", "A slip")
    assert states() == before


def test_a_package_url_names_a_source_without_its_version(tmp_path, sources):
    commit(tmp_path, {"a.js": KILN, "b.py": TIDES})
    accept("a.js", "--source", "pkg:npm/@harbour/kiln@3.0.0")
    assert "a.js" in accept(".", "--from", "pkg:npm/%40harbour/kiln", "--licence", "ISC")
    assert states() == {"a.js kilnCurve": "accepted", "b.py slack_water": "warning"}


def test_the_same_code_is_named_in_any_type_of_file(tmp_path, sources):
    commit(tmp_path, {"a.js": KILN, "b.mjs": KILN, "c.vue": f"<script>\n{KILN}</script>\n"})
    twins = [line.split()[0] for line in accept("a.js:1").splitlines()[1:]]
    assert twins == ["b.mjs:1", "c.vue:2"]


def test_a_correction_to_a_stricter_licence_outlives_an_edit(tmp_path, sources):
    commit(tmp_path, {"a.js": KILN, "b.py": TIDES})
    accept("a.js", "--licence", "GPL-3.0-only")
    accept("a.js")
    accept("b.py", "--licence", "MIT")
    edited = {"a.js": KILN.replace("0.35", "0.35 * soak"), "b.py": TIDES.replace("745", "745 + 1")}
    write(tmp_path, edited)
    assert states() == {"a.js kilnCurve": "warning", "b.py slack_water": "warning"}
    assert "a.js" not in memlens("accepted", "prune").stdout
    accept("a.js")
    assert "a.js" in memlens("accepted", "prune").stdout
    assert states()["a.js kilnCurve"] == "accepted" and "Licence: MIT" not in handed_over()


def test_a_snippet_s_tag_is_not_handed_over_as_a_copyright_line(tmp_path, sources):
    commit(tmp_path, {"a.js": KILN})
    memlens("attribute", "a.js")
    memlens("index", "remove", "kiln")
    (component,) = json.loads(memlens("audit", *NONE, "--format", "cyclonedx").stdout)["components"]
    assert component["copyright"] == "Copyright (c) 2019 The Harbour Project"
