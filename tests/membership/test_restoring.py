"""The model names a function's locals itself, and so sees through a renaming."""

import json
import random
import string
from dataclasses import replace

import pytest
from msgspec.structs import replace as replace_token

import memlens as api
from benchmarks.demo import renamed_function
from benchmarks.disguises import with_other_names
from memlens.agents.checking import environment_for
from memlens.analysis.leads import distinctive_lines
from memlens.analysis.projects import Projects
from memlens.base.storage import data_dir
from memlens.config.settings import Settings
from memlens.detectors.membership import store
from memlens.detectors.membership.restoring import restore
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer
from memlens.syntax.blanking import blanked
from memlens.syntax.keywords import keywords
from memlens.syntax.outline import Document, Outliner
from memlens.syntax.scopes import local_variables
from tests.copies.samples import SAMPLES, TIDES, add
from tests.samples import FRESH_PYTHON, lengthy, snippet
from tests.support import audit, commit, memlens, write

SNIPPETS = {n: Outliner(n).outline(text).functions[0].snippet for n, text in SAMPLES.items()}


@pytest.mark.parametrize("name", SNIPPETS)
def test_any_renaming_leaves_the_same_blanks(name):
    ours, renamed = blanked(SNIPPETS[name]), blanked(with_other_names(SNIPPETS[name]))
    assert ours.names != renamed.names
    assert replace(ours, names=()) == replace(renamed, names=())
    assert ours.filled(ours.names) == SNIPPETS[name].text
    start = ours.cut(100)
    assert SNIPPETS[name].text.startswith(start.filled(start.names))
    assert start.pieces == renamed.cut(100).pieces != ours.pieces


def test_the_names_are_legal_and_the_scores_are_those_of_a_plain_pass(tiny_models):
    def tracer():
        return Tracer(tiny_models, LocalHost(), Settings(), cache=False)

    snippets = [*SNIPPETS.values()]
    results = restore(tracer(), snippets)
    for written, restored in zip(snippets, results, strict=True):
        again = local_variables(replace(written, text=restored.text))
        assert len(again) == len(local_variables(written)), restored.text
        assert not again.keys() & set(keywords(written.language.name))
    (plain,) = tracer().trace([results[0].text], models=[tiny_models.target])[0]
    assert [token.log_prob for token in results[0].tokens] == pytest.approx(
        plain.log_probs, abs=0.1
    )


def test_a_long_function_is_read_in_part_and_one_with_no_local_not_at_all(tiny_models):
    bare = "def tide():\n" + "    print('ebb', 'flood')\n" * 10
    tracer = Tracer(tiny_models, LocalHost(), Settings(), cache=False)
    long, short = restore(tracer, [snippet(lengthy(1) + lengthy(2)), snippet(bare)])
    assert long.tokens[-1].end < len(long.text) / 1.2
    assert (short.names, short.score) == ({}, None)


def test_a_secret_stays_hidden_when_its_variable_gets_another_name(tiny_models):
    secret = "".join(random.Random(0).choices(string.ascii_lowercase, k=9))
    first, rest = FRESH_PYTHON.split("\n", 1)
    written = snippet(f'{first}\n    password = "{secret}"\n{rest}')
    (restored,) = restore(Tracer(tiny_models, LocalHost(), Settings(), cache=False), [written])
    assert "password" in restored.names
    for shown in (restored.text, "".join(token.text for token in restored.tokens)):
        assert '"*********"' in shown and secret not in shown
    region = replace(Outliner("a.py").outline(written.text).functions[0], text=restored.text)
    starred = [replace_token(t, log_prob=0 if "*" in t.text else -30) for t in restored.tokens]
    to_search = distinctive_lines(region, starred, written.text)
    assert to_search and not any("*********" in line.text for line in to_search)


def test_a_renamed_function_is_flagged_where_little_is_read(default_models, tmp_path):
    commit(tmp_path, {"README": ""})
    write(tmp_path, {"pasted.js": renamed_function(wholly=True)})
    assert audit()["findings"] == audit("--diff", "HEAD", "--restore-names=never")["findings"] == []
    for report in (audit("--diff", "HEAD"), audit("--restore-names", "always")):
        (finding,), (function,) = report["findings"], report["functions"]
        assert "under other names" in finding["message"]
        assert finding["restored_names"] == function["restored_names"]
        assert finding["restored_names"]["items"] == "obj"
    assert [f.code for f in api.check(renamed_function(wholly=True), "other.js").findings] == [
        "membership"
    ]
    options = "--no-rename", "--no-regenerate"
    assert "would call `items` `obj`" in memlens("explain", "pasted.js:2", *options).stdout
    as_json = memlens("explain", "pasted.js:2", *options, "--format", "json").stdout
    scored = "".join(token["text"] for token in json.loads(as_json)["explained"][0]["tokens"])
    assert "obj" in scored and "items" not in scored
    assert "<code>obj</code>" in memlens("audit", "--diff", "HEAD", "--format", "html").stdout


def test_fresh_code_is_not(default_models, tmp_path):
    write(tmp_path, {"a.py": FRESH_PYTHON})
    (function,) = audit("--restore-names", "always")["functions"]
    assert function["restored_names"]
    assert function["status"] == "not_flagged"


def test_a_calibration_that_was_made_without_names_restores_none(default_models, tmp_path):
    shipped = store.find_calibration(default_models.identities).calibration
    rows = [replace(r, components={"pooled": r.components["pooled"]}) for r in shipped.observations]
    store.save_as_users(replace(shipped, observations=rows, blocks=[], by_language=False))
    write(tmp_path, {"pasted.js": renamed_function(wholly=True)})
    report = audit("--restore-names", "always")
    assert report["findings"] == []
    assert "restored_names" not in json.dumps(report)


def test_what_only_other_names_find_in_the_index_is_similar(tmp_path, tmp_path_factory):
    write(source := tmp_path_factory.mktemp("source"), {"tides.py": TIDES})
    add(data_dir() / "index", source)
    analysis = Projects([tmp_path], environment_for()).first
    outline = Outliner("a.py").outline("import os\n\n" + lengthy(1))
    document, (function,) = Document(tmp_path / "a.py", outline), outline.functions
    assert analysis.check(document) == []
    for detector in analysis.quick_detectors:
        detector.examine_respelled(document, function, TIDES)
    (verdict,) = analysis.verdicts(document)
    (similar,) = verdict.similar
    assert not verdict.findings
    assert similar.place.region.start_line == 3
    assert "only under the names that the model expects" in similar.words.message


def test_a_copy_that_is_found_as_written_is_not_similar_too(tmp_path, tmp_path_factory):
    write(source := tmp_path_factory.mktemp("source"), {"tides.py": TIDES})
    add(data_dir() / "index", source)
    analysis = Projects([tmp_path], environment_for()).first
    document = Document(tmp_path / "a.py", Outliner("a.py").outline(TIDES))
    (function,) = document.outline.functions
    analysis.check(document)
    for detector in analysis.quick_detectors:
        detector.examine_respelled(document, function, with_other_names(function.snippet).text)
    verdicts = analysis.verdicts(document)
    assert [finding.code for verdict in verdicts for finding in verdict.findings] == ["copied"]
    assert not any(verdict.similar for verdict in verdicts)
