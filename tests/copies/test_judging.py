"""Which matches are copies, which are only similar, and what each says of its source."""

import json
import random

import jsonschema
import pytest

from tests.copies.samples import (
    GPL_HEADER,
    KILN,
    MIT,
    SAMPLES,
    TIDES,
    add,
    found,
    indexed,
    manifest,
    renamed,
)
from tests.formats.test_formats import SCHEMA
from tests.samples import FRESH_PYTHON
from tests.support import audit, memlens, write

NONE = "--model", "none"
GPL = "// Copyright 2011 The Ferry Project\n// SPDX-License-Identifier: GPL-3.0-only\n"
# What anyone would write to list a registry's names.
SORTED_KEYS = """\
func {function}() []string {{
\t{lock}.RLock()
\tdefer {lock}.RUnlock()
{comment}\t{names} := make([]string, 0, len({table}))
\tfor {name} := range {table} {{
\t\t{names} = append({names}, {name})
\t}}
\tsort.Strings({names})
\treturn {names}
}}
"""
REMARK = "\t// The quay prints these on its chalk board, so the order must never wobble.\n"


def sorted_keys(comment="", **names):
    usual = {"function": "Names", "lock": "mu", "names": "list", "table": "items", "name": "key"}
    return SORTED_KEYS.format(comment=comment, **(usual | names))


THEIRS = {"function": "Ferries", "lock": "lock", "names": "out", "table": "fleet", "name": "k"}


def kinds(index, name, text):
    return ["similar" if match.is_similar else "copy" for match in found(index, name, text)]


def filler(count, seed=0):
    """Give functions that are unlike each other, and unlike the samples."""
    generator, operators = random.Random(seed), ["+", "-", "*", "//", "%", "&", "|"]

    def line():
        field, number = f"f{generator.randrange(10**6)}", generator.randrange(100, 10**5)
        return f"    x = y.{field}(x {generator.choice(operators)} {number})\n"

    return [f"def f{seed}_{n}(x, y):\n{line()}{line()}{line()}{line()}\n" for n in range(count)]


@pytest.fixture
def ferries(tmp_path_factory):
    files = {"ferry.go": GPL + "\npackage ferry\n\n" + sorted_keys(REMARK, **THEIRS)}
    return indexed(tmp_path_factory.mktemp("ferries"), ferries=files)


def test_an_idiom_is_similar_and_the_same_code_with_its_comment_is_a_copy(ferries):
    assert kinds(ferries, "a.go", sorted_keys()) == ["similar"]
    (copy,) = found(ferries, "a.go", sorted_keys(REMARK))
    assert not copy.is_similar and copy.grounds.startswith("They have the same comment (line 4), ")


def test_rare_variables_make_a_copy_and_are_named(tmp_path):
    rare = {"names": "quayRoster", "table": "mooredHulls", "name": "hullTag"}
    index = indexed(tmp_path, ferries={"ferry.go": sorted_keys(**THEIRS | rare)})
    (copy,) = found(index, "a.go", sorted_keys(**rare))
    assert not copy.is_similar
    assert "the same three rare names (mooredHulls, quayRoster, hullTag)" in copy.grounds


@pytest.mark.parametrize("name", SAMPLES)
def test_a_renamed_function_is_a_copy(tmp_path, name):
    assert kinds(indexed(tmp_path, crafts={name: SAMPLES[name]}), name, renamed(name)) == ["copy"]


@pytest.mark.parametrize("seed", range(5))
def test_code_added_around_a_copy_never_demotes_it(tmp_path, seed):
    index = indexed(tmp_path, tides={"tides.py": TIDES})
    head, *body = renamed("tides.py").splitlines(keepends=True)
    own = [function.partition("\n")[2].rstrip() + "\n" for function in filler(8, seed)]
    before, after = "".join(own[: seed + 1]), "".join(own[5:])
    for text in (
        head + before + "".join(body) + after,
        "".join(filler(3, seed)) + head + "".join(body) + "".join(filler(3, seed + 9)),
    ):
        assert kinds(index, "a.py", text) == ["copy"]


def test_a_short_verbatim_copy_stays_one_inside_a_long_function(tmp_path):
    index = indexed(tmp_path, ferries={"ferry.go": sorted_keys(**THEIRS)})
    head, *body = sorted_keys(**THEIRS).splitlines(keepends=True)
    own = "".join(f"\tberth.Count{n} += tide.Level{n} * {n + 100}\n" for n in range(20))
    assert kinds(index, "a.go", head + "".join(body)) == ["copy"]
    assert kinds(index, "a.go", head + "".join(body[:-1]) + own + "}\n") == ["copy"]


def test_a_weak_match_beside_a_copy_of_the_same_file_is_a_copy(tmp_path):
    source = SAMPLES["hives.go"] + "\n" + sorted_keys(**THEIRS | {"name": "hullTag"})
    weak = sorted_keys(name="hullTag")
    index = indexed(tmp_path, hives={"hives.go": source})
    own = "".join(f"func own{n}() int {{ return berth.Count{n} * {n + 100} }}\n" for n in range(15))
    assert kinds(index, "a.go", weak) == ["similar"]
    _, beside = found(index, "a.go", SAMPLES["hives.go"] + own + weak)
    assert not beside.is_similar and "a copy of the same file" in beside.grounds


def test_a_shared_table_is_similar_unless_it_is_someones_writing(tmp_path):
    numbers = random.Random(0).sample(range(10**8, 10**9), 600)
    table = "unsigned table[] = {\n" + "".join(f"  {number:#x},\n" for number in numbers) + "};\n"
    advice = "char *advice[] = {\n" + "".join(
        f'  "Berth {number} is too shallow for a laden barge",\n' for number in numbers[:30]
    )
    index = indexed(tmp_path, sums={"sums.c": table, "advice.c": advice + "};\n"})
    (match,) = found(index, "a.c", table)
    assert match.is_similar and "a table" in match.grounds
    assert kinds(index, "a.c", advice + "};\n") == ["copy"]


def test_two_enumerations_that_only_count_alike_are_no_copy(tmp_path):
    def counting(prefix):
        return "const codes = {\n" + "".join(f"  {prefix}{n * n}: {n},\n" for n in range(200)) + "}"

    index = indexed(tmp_path, registers={"registers.js": counting("register")})
    assert "copy" not in kinds(index, "a.js", counting("operator"))


def test_a_kept_copyright_line_shows_whose_a_short_function_is(tmp_path):
    notice = "// Copyright 2011 Orla Quayside\n// SPDX-License-Identifier: ISC\n\npackage a\n\n"
    write(tmp_path / "ferries", {"ferry.go": notice + sorted_keys(**THEIRS)})
    write(tmp_path / "app", {"a.go": notice + sorted_keys(), "LICENSE": MIT})
    (finding,) = audit("app", *NONE, "--against", "ferries")["findings"]
    assert (finding["code"], finding["decision"]) == ("copied", "attributed")


def test_a_small_copy_does_not_hide_the_origin_that_its_whole_file_declares(tmp_path):
    notice = "# Copyright 2011 Orla Quayside\n"
    write(tmp_path / "tides", {"tides.py": notice + TIDES, "LICENSE": MIT})
    forked = "# Forked from https://github.com/estuary/barges\n" + notice + "\n"
    write(tmp_path / "app", {"a.py": forked + TIDES + "".join(filler(12)), "LICENSE": MIT})
    findings = audit("app", *NONE, "--against", "tides")["findings"]
    assert sorted(finding["source"]["name"] for finding in findings) == ["barges", "tides"]
    memlens("accept", "app/a.py:1", "--reason", "Agreed with its author", "--against", "tides")
    findings = audit("app", *NONE, "--against", "tides")["findings"]
    assert [f["source"]["name"] for f in findings if f.get("settled_by") == "baseline"] == [
        "barges"
    ]


def test_what_one_tool_generated_is_similar_but_a_mark_alone_hides_nothing(tmp_path):
    mark = "# Code generated by tidegen. DO NOT EDIT.\n"
    output = mark + TIDES + "".join(filler(12, 1))
    index = indexed(tmp_path, tables={"tables.py": output}, kiln={"kiln.js": KILN})
    (match,) = found(index, "a.py", mark + TIDES + "".join(filler(12, 2)))
    assert match.is_similar and "One tool generated both" in match.grounds
    assert kinds(index, "a.py", output) == ["copy"]  # all of it, so from the same input
    assert kinds(index, "a.js", mark.replace("#", "//") + KILN) == ["copy"]


def test_a_compilers_helper_is_similar_but_the_code_after_it_is_a_copy(tmp_path):
    helper = KILN.replace("function kilnCurve", "var __spreadKiln = function")
    own = SAMPLES["bells.c"].replace(
        "static int ring(struct belfry tower, int", "function f(tower,"
    )
    index = indexed(tmp_path, built={"built.js": helper + own})
    (match,) = found(index, "a.js", helper)
    assert match.is_similar and "a compiler or a bundler" in match.grounds
    assert kinds(index, "a.js", helper + own) == ["copy"]


def test_a_similar_match_is_shown_on_request_and_fails_no_gate(tmp_path, ferries):
    write(tmp_path, {"a.go": sorted_keys()})
    options = *NONE, "--index", ferries
    report = audit(*options, "--fail-on", "note")
    jsonschema.validate(report, SCHEMA)
    (similar,) = report["similar"]
    assert report["findings"] == [] and report["summary"]["similar_denied"] == 1
    assert (similar["code"], similar["source"]["licence"]) == ("similar", "GPL-3.0-only")
    assert "1 similar match under a licence that is not allowed" in report["gate"]["message"]
    assert "note[" not in memlens("audit", *options).stdout
    listed = memlens("audit", *options, "--similar", "--fail-on", "note").stdout
    assert "a.go:1: note[similar] Names: resembles ferries" in listed
    assert "resemble ferries" in memlens("explain", "a.go:2", *options).stdout
    assert "ferries" not in memlens("audit", *options, "--format", "notices").stdout
    bill = json.loads(memlens("audit", *options, "--format", "cyclonedx").stdout)
    assert bill["components"] == []


def test_the_strongest_copy_comes_first_and_says_why(tmp_path_factory, tmp_path):
    files = {"tides.py": TIDES + "".join(filler(6)), "kiln.js": KILN, "LICENSE": MIT}
    index = indexed(tmp_path_factory.mktemp("crafts"), crafts=files)
    write(tmp_path, {"a.js": renamed("kiln.js"), "z.py": files["tides.py"]})
    first, second = audit(*NONE, "--index", index)["findings"]
    assert (first["path"], second["path"]) == ("z.py", "a.js")
    assert "the same message" in second["match"]["why"]
    assert second["match"]["why"] in second["message"]
    summary = " ".join(memlens("audit", *NONE, "--index", index).stdout.split())
    assert "in 100 of the copies that memlens reports are real" in summary


def test_functions_that_lie_far_apart_in_their_source_cite_their_own_lines(tmp_path):
    other = "".join(filler(3, 7))
    index = indexed(tmp_path, tides={"tides.py": TIDES + "".join(filler(50)) + other})
    first, second = found(index, "a.py", TIDES + other)
    assert (first.lines, first.source.ranges) == ((1, 10), ((1, 10),))
    assert (second.lines, second.source.ranges) == ((11, 27), ((311, 327),))


def test_a_pruned_file_is_one_finding_with_each_of_its_ranges(tmp_path):
    kept = ["".join(filler(2, seed)) for seed in range(1, 6)]
    source = "".join(part + "".join(filler(20, 10 + n)) for n, part in enumerate(kept))
    (copy,) = found(indexed(tmp_path, tides={"tides.py": source}), "a.py", "".join(kept))
    assert copy.source.ranges == tuple((1 + 132 * n, 11 + 132 * n) for n in range(5))
    assert "tides.py:1-11,133-143," in str(copy.source)


def test_a_file_between_two_versions_is_one_finding(tmp_path):
    common, old, new = ("".join(filler(count, seed)) for count, seed in ((12, 1), (3, 2), (2, 3)))
    index = indexed(tmp_path, older={"a.py": old + common}, newer={"a.py": common + new})
    (copy,) = found(index, "a.py", old + common + new)
    assert {copy.source.name, *(other.name for other in copy.others)} == {"older", "newer"}


def test_what_a_fork_adds_under_a_stricter_licence_is_a_finding_of_its_own(tmp_path):
    original = "".join(filler(20))
    library = {"sums.py": "# The sums library\n" + original, "LICENSE": MIT}
    fork = {"sums.py": GPL_HEADER + "# Based on sums\n" + original + TIDES}
    index = indexed(tmp_path, sums=library, tides=fork)
    copies = found(index, "a.py", original + TIDES)
    assert [(c.lines, c.source.name, c.licence.expression) for c in copies] == [
        ((1, 119), "sums", "MIT"),
        ((121, 130), "tides", "GPL-3.0-only"),
    ]


@pytest.mark.parametrize("order", [("alpha", "beta"), ("beta", "alpha")])
def test_the_origin_is_no_fixture_and_not_the_first_to_be_added(tmp_path, order):
    fixture = {"test/fixtures/tides.py": TIDES + "".join(filler(3)), "LICENSE": MIT}
    index = indexed(tmp_path, runner=fixture, **{name: {"tides.py": TIDES} for name in order})
    copy, *_ = found(index, "a.py", fixture["test/fixtures/tides.py"])
    assert copy.source.name == "alpha" and copy.lines[0] == 1


def test_a_library_kept_as_a_fixture_is_named_and_has_not_its_hosts_licence(tmp_path):
    files = {"test/fixtures/kiln.js": "/*! kiln v2.1.0 */\n" + KILN, "LICENSE": MIT}
    (copy,) = found(indexed(tmp_path, runner=files | manifest("runner")), "a.js", KILN)
    assert (copy.source.title, copy.source.found_in) == ("kiln 2.1.0", "runner 1.0.0")
    assert copy.licence.expression == "unknown"


def test_a_decision_that_names_a_fixtures_host_holds(tmp_path_factory, tmp_path):
    home, banner = tmp_path_factory.mktemp("runner"), "/*! kiln v2.1.0, MIT License */\n"
    write(tmp_path, {"a.js": KILN})
    options = (
        *NONE,
        "--index",
        indexed(home, runner={"kiln.js": banner + KILN, **manifest("runner")}),
    )
    memlens("accept", "a.js", "--reason", "Agreed with its author", *options)
    (home / "runner/fixtures").mkdir()
    (home / "runner/kiln.js").rename(home / "runner/fixtures/kiln.js")
    add(home / "index", home / "runner")
    (finding,) = audit(*options)["findings"]
    assert (finding["source"]["name"], finding["status"]) == ("kiln", "accepted")


def test_a_comment_that_names_the_source_makes_one_copy_that_fails_no_gate(tmp_path):
    source = tmp_path / "ferries"
    write(source, {"ferry.go": sorted_keys(**THEIRS), "LICENSE": MIT})
    add(tmp_path / "index", source)
    cited = "// Copied from https://github.com/harbour/ferries/blob/main/ferry.go\n"
    write(tmp_path / "app", {"a.go": "package app\n\n" + cited + sorted_keys()})
    report = audit("app", *NONE, "--index", tmp_path / "index", "--fail-on", "note")
    (finding,) = report["findings"]
    assert (finding["code"], finding["declaration"]["line"], report["similar"]) == ("copied", 3, [])


def test_a_denied_declaration_is_not_lost_in_an_allowed_copy(tmp_path_factory, tmp_path):
    index = indexed(tmp_path_factory.mktemp("tides"), tides={"tides.py": TIDES, "LICENSE": MIT})
    write(tmp_path, {"a.py": GPL_HEADER + TIDES, "b.py": FRESH_PYTHON, "LICENSE": MIT})
    report = audit(*NONE, "--index", index, "--fail-on", "warning", status=1)
    codes = [(finding["code"], finding["severity"]) for finding in report["findings"]]
    assert codes == [("declared", "warning"), ("copied", "note")]


def test_files_of_one_declared_origin_are_one_entry(tmp_path):
    cited = "# Copied from https://github.com/harbour/tides\n"
    files = {f"a{n}.py": cited + "".join(filler(1, n)) for n in range(6)}
    write(tmp_path, files | {"LICENSE": MIT})
    text = memlens("audit", *NONE).stdout
    assert text.count("note[declared]") == 1 and "So declared in 5 more places" in text
    (row,) = audit(*NONE)["summary"]["declared_origins"]
    assert (row["findings"], row["files"]) == (6, 6)


def test_a_later_version_of_the_prevailing_licence_is_the_projects_own(tmp_path):
    def tagged(licence, seed):
        return f"# SPDX-License-Identifier: {licence}\n" + "".join(filler(1, seed))

    files = {f"a{n}.py": tagged("GPL-2.0-only", n) for n in range(12)}
    odd = {"later.py": tagged("GPL-2.0-or-later", 20), "other.py": tagged("AGPL-3.0-only", 21)}
    write(tmp_path, files | odd)
    assert [finding["path"] for finding in audit(*NONE)["findings"]] == ["other.py"]


def test_declaring_the_overrides_that_a_base_class_asks_for_is_no_copy(tmp_path):
    def model(name, ending):
        methods = (
            f"    Cell {verb}{noun}(const Berth& {noun.lower()}, int at = Quay::{verb}) {ending};\n"
            for verb, noun in zip(
                ("moor", "hail", "warp", "luff", "reef", "trim", "furl", "haul"),
                ("Hull", "Keel", "Mast", "Boom", "Sail", "Helm", "Prow", "Spar"),
                strict=True,
            )
        )
        return f"class {name} : public Vessel {{\n{''.join(methods)}}};\n"

    for ending, is_similar in (("const override", True), ("const", False)):
        index = indexed(tmp_path / ending, fleet={"a.hpp": model("Ferry", ending)})
        (match,) = found(index, "b.hpp", model("Barge", ending))
        assert match.is_similar == is_similar
