"""Rewrites and ports: finding them by their rare words, and all that follows from a finding."""

import json
import secrets
from pathlib import Path

import jsonschema
import pytest

from benchmarks.reach import rewrites as benchmark
from memlens.base.storage import data_dir
from memlens.index.search.definitions import definition_lines
from memlens.index.store.reader import Index
from tests.copies.samples import GPL_HEADER, MIT, add, found, indexed, manifest
from tests.support import audit, commit, memlens, write

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
NONE = "--model", "none"
BREW = """\
def sparge_schedule(mash_tun, grain_bill, kettle):
    if not grain_bill.malts:
        raise ValueError("the grain bill names no malt at all")
    absorbed_litres = grain_bill.crushed_kilos * 1.043
    first_runnings = mash_tun.strike_litres - absorbed_litres - mash_tun.dead_space
    if first_runnings <= 0:
        raise ValueError("the mash is too thick to drain")
    batches = []
    shortfall = kettle.preboil_litres - first_runnings
    while shortfall > 0:
        rinse = min(shortfall, mash_tun.headroom_litres)
        if mash_tun.is_stuck(rinse):
            mash_tun.add_rice_hulls(rinse / 37.5)
        batches.append(vorlauf(mash_tun, rinse))
        shortfall -= rinse
    for batch in batches:
        if batch.gravity_points < 8:
            warn_brewer("late runnings will taste of tannin")
    return batches
"""
PORT = """\
func spargeSchedule(tun *MashTun, bill GrainBill, kettle Kettle) ([]Batch, error) {
	if len(bill.Malts) == 0 {
		return nil, errors.New("the grain bill names no malt at all")
	}
	absorbedLitres := bill.CrushedKilos * 1.043
	firstRunnings := tun.StrikeLitres - absorbedLitres - tun.DeadSpace
	if firstRunnings <= 0 {
		return nil, errors.New("the mash is too thick to drain")
	}
	var batches []Batch
	for left := kettle.PreboilLitres - firstRunnings; left > 0; {
		rinse := math.Min(left, tun.HeadroomLitres)
		if tun.IsStuck(rinse) {
			tun.AddRiceHulls(rinse / 37.5)
		}
		batches = append(batches, vorlauf(tun, rinse))
		left -= rinse
	}
	for _, batch := range batches {
		if batch.GravityPoints < 8 {
			warnBrewer("late runnings will taste of tannin")
		}
	}
	return batches, nil
}
"""
# Split into helpers, with other messages.
RESTRUCTURED = """\
def _drained(tun, bill):
    volume = tun.strike_litres - tun.dead_space - 1.043 * bill.crushed_kilos
    if volume <= 0 or not bill.malts:
        raise BrewError("nothing to collect")
    return volume


def plan_rinses(tun, bill, pot):
    full, rest = divmod(pot.preboil_litres - _drained(tun, bill), tun.headroom_litres)
    for amount in [tun.headroom_litres] * int(full) + [rest]:
        if amount and tun.is_stuck(amount):
            tun.add_rice_hulls(amount / 37.5)
        yield vorlauf(tun, amount)
"""
# It uses the same objects for something else.
INDEPENDENT = """\
def equipment_report(mash_tun, kettle, fermenters, ledger):
    rows = [("tun", mash_tun.strike_litres, mash_tun.dead_space), ("pot", kettle.preboil_litres)]
    for vessel in sorted(fermenters, key=lambda one: one.cleaned_on):
        if vessel.airlock_bubbles and not vessel.is_retired:
            rows.append((vessel.chalk_label, vessel.krausen_height, vessel.yeast_strain))
        elif ledger.owes_deposit(vessel.keg_serial):
            ledger.remind_publican(vessel.keg_serial, "please return the empty firkin")
    return tabulate_cellar(rows, ledger.excise_band)
"""
HEAD = "package brew\n\n"


@pytest.fixture
def brewery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources") / "brewery"
    write(folder, {"brew.py": BREW, "LICENSE": MIT, **manifest("brewery", "2.1.0")})
    add(data_dir() / "index", folder)
    return data_dir() / "index"


def test_a_port_is_a_finding_that_says_why(brewery, tmp_path):
    write(tmp_path, {"brew.go": HEAD + PORT})
    report = audit(*NONE)
    jsonschema.validate(report, json.loads(SCHEMA.read_text()))
    (finding,) = report["findings"]
    source, match = finding["source"], finding["match"]
    assert (finding["code"], finding["start_line"], finding["end_line"]) == ("copied", 3, 27)
    assert (source["name"], source["licence"], source["ranges"]) == ("brewery", "MIT", [[1, 19]])
    assert match["kind"] == "port" and "the words of 3 messages" in match["why"]
    assert "in the same order" in match["why"]
    for form in ("sarif", "cyclonedx", "html"):
        assert "a port of" in memlens("audit", *NONE, "--format", form).stdout
    assert "The Harbour Project" in memlens("audit", *NONE, "--format", "notices").stdout


def test_a_port_is_found_in_a_language_that_has_no_grammar(brewery):
    kotlin = PORT.replace("func ", "fun ").replace(":=", "=")
    other = INDEPENDENT.replace("def ", "fun ")
    (copy,) = found(brewery, "Brew.kt", other + kotlin + other)
    assert (copy.kind, copy.is_similar, copy.lines) == ("port", False, (9, 33))


def test_kinds_and_verdicts(brewery):
    (copy,) = found(brewery, "a.py", BREW)
    assert (copy.kind, copy.is_similar) == ("copy", False)
    (copy,) = found(brewery, "a.py", RESTRUCTURED)
    assert (copy.kind, copy.is_similar, copy.lines) == ("rewrite", True, (1, 13))
    assert not found(brewery, "a.py", INDEPENDENT)


def test_the_same_words_without_control_flow_are_nothing(brewery):
    names = "crushed_kilos strike_litres dead_space preboil_litres headroom_litres add_rice_hulls"
    fields = "".join(f"    {name} = Field(float, default=0)\n" for name in names.split() * 2)
    assert not found(brewery, "a.py", f"class Settings:\n{fields}")


def test_a_comment_that_names_the_source_makes_a_copy(brewery, tmp_path):
    comment = "# Adapted from https://github.com/harbour/brewery/blob/main/brew.py\n\n"
    write(tmp_path, {"a.py": comment + "import os\n\n\n" + RESTRUCTURED})
    (finding,) = audit(*NONE)["findings"]
    assert (finding["code"], finding["match"]["kind"]) == ("copied", "rewrite")
    assert "declaration" in finding


def test_a_similar_match_does_not_hide_a_port(tmp_path):
    loop = "".join(f"\tsum = sum*31 + mix(seed[{n}], key>>{n})\n" for n in range(1, 6))
    ported = PORT.replace("\tvar batches", loop + "\tvar batches")
    idiom = f"package x\nfunc hash() {{\n{loop}}}\n"
    (weak,) = found(indexed(tmp_path / "a", hashes={"h.go": idiom}), "a.go", HEAD + ported)
    assert weak.is_similar
    index = indexed(tmp_path / "b", hashes={"h.go": idiom}, brewery={"brew.py": BREW})
    (copy,) = found(index, "a.go", HEAD + ported)
    assert (copy.source.name, copy.kind, copy.is_similar) == ("brewery", "port", False)


def test_forks_and_their_order_do_not_change_the_origin(tmp_path):
    projects = {
        f"fork{n}": {"vendor/brewery/brew.py": f"{BREW}\nFORK_{n} = {n}\n"} for n in range(12)
    }
    projects["brewery"] = {"brew.py": GPL_HEADER + BREW}
    results = []
    for number, order in enumerate((projects, dict(reversed(projects.items())))):
        results += found(indexed(tmp_path / str(number), **order), "a.go", HEAD + PORT)
    first, second = results
    assert first.fields == second.fields
    assert (first.source.path, first.licence.expression) == ("brew.py", "GPL-3.0-only")
    assert len(first.others) == 12


def test_the_project_s_own_code_is_passed_over(brewery, tmp_path):
    write(tmp_path, {"brew.go": HEAD + PORT, "memlens.toml": 'own_sources = ["brewery"]\n'})
    report = audit(*NONE)
    assert not report["findings"] and not report["similar"]


def test_only_a_new_port_is_reported_under_a_change(brewery, tmp_path):
    commit(tmp_path, {"old.go": HEAD + PORT})
    edited = PORT.replace("\tvar batches", '\tlog.Println("starting", time.Now())\n\tvar batches')
    write(tmp_path, {"old.go": HEAD + edited, "new.go": HEAD + PORT})
    assert [f["path"] for f in audit(*NONE, "--diff", "HEAD")["findings"]] == ["new.go"]


def test_a_port_is_accepted_and_attributed_like_any_copy(brewery, tmp_path):
    write(tmp_path, {"a.go": HEAD + PORT})
    memlens("accept", "a.go:5", "--reason", "Agreed")
    write(tmp_path, {"a.go": HEAD + "\n\n" + PORT.replace("left", "missing")})
    assert [f["decision"] for f in audit(*NONE)["findings"]] == ["accepted"]
    assert "nothing to prune" in memlens("accepted", "prune").stdout
    (tmp_path / ".memlens-baseline.json").unlink()
    memlens("attribute", "a.go")
    assert [f["decision"] for f in audit(*NONE)["findings"]] == ["attributed"]


def test_the_view_marks_what_is_shared_and_hides_a_secret(brewery, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "220")
    secret = "ghp_" + secrets.token_hex(18)
    write(tmp_path, {"a.go": HEAD + PORT.replace("\tvar b", f'\ttoken := "{secret}"\n\tvar b')})
    shown = memlens("explain", "a.go:5", *NONE).stdout
    (row,) = (line for line in shown.split("\n") if "tun.AddRiceHulls(" in line)
    assert row.startswith("= 17") and "= 13" in row and "mash_tun.add_rice_hulls(" in row
    page = memlens("audit", *NONE, "--format", "html").stdout
    assert '<span class="shared">AddRiceHulls</span>' in page
    assert secret not in shown + page


def test_explain_lists_the_closest_sources_where_nothing_matches(brewery, tmp_path):
    write(tmp_path, {"a.py": INDEPENDENT})
    shown = memlens("explain", "a.py:2", *NONE).stdout
    assert "is in no copy" in shown and "brewery 2.1.0, brew.py:" in shown
    report = json.loads(memlens("explain", "a.py:2", *NONE, "--format", "json").stdout)
    (closest,) = report["closest"]
    assert not report["explained"] and "strike_litres" in closest["why"]


def test_a_source_s_lines_are_widened_to_its_definition():
    text = f"import os\n\n{BREW}\n\ndef other():\n    pass\n"
    assert definition_lines(text, (6, 17)) == (3, 21)
    assert definition_lines(HEAD + PORT, (7, 20)) == (3, 27)


def test_the_benchmark_counts_each_kind(brewery, tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "starter", lambda: Index(brewery))
    rows = ["file\tkind\tpackage", "a.go\tported\tbrewery", "b.go\tported\tother"]
    key = "\n".join([*rows, "c.py\tindependent\t"])
    write(tmp_path, {"a.go": PORT, "b.go": PORT, "c.py": INDEPENDENT, "key.tsv": key})
    table, independent, missed = benchmark.report(tmp_path)
    assert "| ported | 1 of 2 (50%) | 1 of 2 (50%) | 1 of 2 (50%) |" in table
    assert "0 of 1 (0%) get a finding" in independent and "b.go" in missed
