"""An audit leaves a long unit after an ordinary opening, and says that it did."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memlens.base.storage import data_dir
from memlens.config.settings import Settings
from memlens.detectors.membership.detector import MembershipDetector
from memlens.detectors.membership.openings import OPENING, opening_of, opening_score
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.scores import log_pooled_ratio
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.store import SHIPPED, read_calibration
from memlens.detectors.protocol import Resources
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer
from memlens.syntax.outline import Document, Outliner
from tests.copies.samples import add
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, lengthy, snippet
from tests.support import audit, commit, memlens, write

TEXTS = {f"{number}.py": lengthy(number) for number in range(4)}


def by_path(report):
    return {function["path"]: function for function in report["functions"]}


@pytest.fixture
def stopped(tmp_path, default_models):
    """The name of a file whose one function an audit leaves early."""
    write(tmp_path, TEXTS)
    return next(path for path, own in by_path(audit()).items() if "partial_to_line" in own)


def test_partial_scores_are_marked_and_their_unread_lines_are_not_examined(stopped):
    quick, full = audit(), audit("--full-scores")
    ends = {path: own.get("partial_to_line") for path, own in by_path(quick).items()}
    unread = sum(TEXTS[path].count("\n") - end for path, end in ends.items() if end)
    assert quick["summary"]["partial"] == sum(map(bool, ends.values()))
    assert ends[stopped] == opening_of(TEXTS[stopped].rstrip()).count("\n") + 1
    assert full["summary"]["partial"] == 0
    assert f"{unread} lines" in (text := " ".join(memlens("audit").stdout.split()))
    assert "after an ordinary opening" in text and "--full-scores" in text
    assert by_path(quick)[stopped]["score"] != by_path(full)[stopped]["score"]
    assert "(partial)" in memlens("audit", "--format", "html").stdout
    assert audit() == quick  # whatever the cache has come to hold


def test_explain_and_a_change_get_full_scores(stopped, tmp_path):
    full = by_path(audit(stopped, "--full-scores"))[stopped]["score"]
    options = "--no-rename", "--no-regenerate", "--format", "json"
    (explained,) = json.loads(memlens("explain", f"{stopped}:2", *options).stdout)["explained"]
    assert explained["score"] == full and "partial_to_line" not in explained
    commit(tmp_path, {stopped: TEXTS[stopped].replace("return", "yield")})
    write(tmp_path, TEXTS)
    assert by_path(audit("--diff", "HEAD"))[stopped]["score"] == full


def test_a_unit_with_a_copy_in_it_is_read_to_the_end(stopped, tmp_path_factory):
    write(source := tmp_path_factory.mktemp("source"), {"a.py": TEXTS[stopped]})
    add(data_dir() / "index", source)
    report = audit(stopped)
    assert report["summary"]["copies"] == 1 and report["summary"]["partial"] == 0


DECLARATION = "# Copied from https://stackoverflow.com/a/1234567\n"


def test_a_unit_that_is_declared_as_a_copy_is_read_to_the_end(stopped, tmp_path):
    write(tmp_path, {stopped: DECLARATION + TEXTS[stopped]})
    summary = audit(stopped)["summary"]
    assert summary["declared"] == 1 and summary["partial"] == 0


def test_a_declaration_over_many_units_changes_none_of_their_scores(stopped, tmp_path):
    reports = []
    for header in (
        "# The project's own\n",
        "# This file was copied from https://stackoverflow.com/a/1234567\n",
    ):
        write(tmp_path, {stopped: "\n\n".join([header, *TEXTS.values()])})
        reports.append(audit(stopped))
    plain, declared = reports
    assert (plain["summary"]["declared"], declared["summary"]["declared"]) == (0, 1)
    assert declared["summary"]["partial"] == plain["summary"]["partial"] > 0
    scores = [{f["start_line"]: f["score"] for f in report["functions"]} for report in reports]
    assert scores[0].items() <= scores[1].items()


def test_memorized_functions_keep_their_flags(underscore):
    quick, full = (audit(underscore, *options) for options in ((), ("--full-scores",)))
    kept, all_ = (
        {(own["start_line"], own["score"]) for own in report["functions"] if own["findings"]}
        for report in (quick, full)
    )
    assert kept == all_ and len(kept) > 10


def test_a_calibration_has_the_score_that_an_audit_gives_an_opening(default_models):
    scorer = MembershipScorer(Tracer(default_models, LocalHost(), Settings(), cache=True))
    text = TEXTS["0.py"].rstrip()
    whole, opening = scorer.read([snippet(text), snippet(opening_of(text))])
    expected = pytest.approx(log_pooled_ratio(opening.tokens), abs=0.005)
    assert opening_score(text, whole.tokens) == expected


def test_a_calibration_s_rows_stop_where_an_audit_does(default_models, tmp_path):
    """The workspace verdict holds an audit's first scores against the rows' own."""
    texts = TEXTS | {"short.py": FRESH_PYTHON, "short.js": FRESH_JAVASCRIPT}
    tracer = Tracer(default_models, LocalHost(), Settings(), cache=True)
    detector = MembershipDetector(Resources(Settings(), None, tracer))
    documents = [Document(tmp_path / n, Outliner(n).outline(text)) for n, text in texts.items()]
    units = [document.outline.functions[0] for document in documents]
    detector.score(units)
    audited = [score for document in documents for _, score in detector.evidence(document)]
    rows = detector.scorer.observe([Specimen("new", tmp_path, unit) for unit in units])
    values, stops = zip(
        *(detector.test.calibration.after_first_pass(row, 0.01) for row in rows), strict=True
    )
    assert stops == tuple(map(detector.is_partial, units)) and any(stops)
    assert values == pytest.approx([score.first_value for score in audited], abs=0.05)


@pytest.mark.parametrize("can_alternate", [True, False])
def test_texts_follow_their_openings_unless_changing_model_is_slow(default_models, can_alternate):
    class Counting(Tracer):
        request_characters = len(opening_of(TEXTS["0.py"])) * 3 // 2

        def stream(self, texts, progress, models=(), *, are_openings, **options):
            if texts and default_models.target in (models or default_models.all):
                asked.append((len(texts), are_openings))
            return super().stream(texts, progress, models, are_openings=are_openings, **options)

        def joint_key(self, *_):
            return None  # so that no score is recalled

    asked, settings = [], Settings(fpr=0.04)  # at which every opening goes on
    tracer = Counting(default_models, LocalHost(), settings, cache=True)
    tracer.can_alternate = can_alternate
    units = [Outliner(name).outline(text).functions[0] for name, text in TEXTS.items()]
    MembershipDetector(Resources(settings, None, tracer)).score(units)
    assert asked == ([(1, True), (1, False)] * 4 if can_alternate else [(4, True), (4, False)])


def test_a_calibration_without_openings_allows_no_early_exit():
    calibration = read_calibration(SHIPPED / "pythia-410m.json")
    rows = [
        replace(row, components={k: v for k, v in row.components.items() if k != OPENING})
        for row in calibration.observations
    ]
    assert calibration.first_pass.size == calibration.size
    assert replace(calibration, observations=rows).first_pass is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(" \tx", max_size=200), max_size=40).map("\n".join))
def test_an_opening_is_whole_lines_and_at_most_half(text):
    opening = opening_of(text) or ""
    assert text.startswith(opening) and 2 * len(opening) <= len(text)
    assert not opening or not text[len(opening) :].partition("\n")[0].strip()
