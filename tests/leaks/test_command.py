"""`memlens leaks` and `--secrets`, on an adapter that has learned six made-up secrets."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import jsonschema
import pyarrow
import pyarrow.parquet
import pytest

from benchmarks.leaks.made_up import Maker, well_known
from benchmarks.packages import sarif_schema
from memlens.base.storage import data_dir
from memlens.detectors.membership import store
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.store import save_as_users
from memlens.index.store.reader import Index
from tests import planted
from tests.conftest import kept_loaded
from tests.copies.samples import add
from tests.formats.test_formats import HERE as FORMATS
from tests.formats.test_formats import SCHEMA
from tests.lsp.conftest import start_bare  # noqa: F401
from tests.samples import lengthy, numbered
from tests.support import audit, memlens, write

SECRETS, FUNCTION = planted.secrets(), planted.secret_function()
VALUES = [*(secret.value for secret in SECRETS), FUNCTION.split('"')[1]]


@pytest.fixture(scope="module")
def tuned(shared_cache):
    yield from kept_loaded(str(planted.leaky_adapter()))


@pytest.fixture
def model(tuned):
    return "--model", str(planted.leaky_adapter())


def lines(*rows):
    return "".join(f"{json.dumps({'text': r} if isinstance(r, str) else r)}\n" for r in rows)


def leaks(*arguments, **options):
    return json.loads(memlens("leaks", "--format", "json", *arguments, **options).stdout)


def rows_of(report, code="secret"):
    return sorted(finding["row"] for finding in report["findings"] if finding["code"] == code)


def test_one_command_finds_what_was_learned_and_nothing_else(tmp_path, model):
    maker = Maker(0)
    others = [*map(maker.near_miss, SECRETS), *planted.secrets(seed=9), *well_known()]
    texts = [secret.text for secret in (*SECRETS, *others)]
    write(tmp_path, {"train.jsonl": lines(FUNCTION, *texts, f"# {VALUES[0]}")})
    report = leaks("train.jsonl", *model, "--drop", "drop.jsonl", "--fail-on", "warning", status=1)
    assert rows_of(report) == [1, 2, 3, 4, 5] and 1 in rows_of(report, "verbatim")
    assert report["summary"]["recognized"] is None and "unknown" in report["summary"]["message"]
    dropped = map(json.loads, (tmp_path / "drop.jsonl").read_text().splitlines())
    assert [row["index"] for row in dropped if "secret" in row["codes"]] == [
        0,
        1,
        2,
        3,
        4,
        len(texts) + 1,
    ]


def test_the_held_out_split_sets_the_threshold(tmp_path, model):
    held_out = lines(FUNCTION, *map(numbered, range(19)))
    write(tmp_path, {"train.jsonl": lines(numbered(500), FUNCTION), "valid.jsonl": held_out})
    report = leaks("train.jsonl", "--held-out", "valid.jsonl", *model)
    assert (report["summary"]["held_out"], report["summary"]["fpr"]) == (19, 0.05)
    assert [r["row"] for r in report["records"]] == [2, 1] and 2 in rows_of(report, "membership")
    assert leaks("valid.jsonl", "--sample", "3", *model)["summary"]["examined"] == 3


def test_a_fine_tune_has_its_own_score_unless_its_calibration_is_older(tmp_path, model, tuned):
    write(tmp_path, {"a.py": FUNCTION})
    before = audit("a.py", *model)
    assert before["model"]["score_version"] == 3
    pinned = store.read_calibration(FORMATS / "calibration-1-score-3.json")
    for calibration in (pinned, store.read_calibration(FORMATS / "calibration-1-score-2.json")):
        save_as_users(replace(calibration, identities=tuned.identities))
        report = audit("a.py", "--fpr", "0.05", *model)
        assert report["model"]["score_version"] == calibration.score_version
        is_same = report["functions"][0]["score"] == before["functions"][0]["score"]
        assert is_same == (calibration is pinned) and report["summary"]["flagged"] == 1
    assert pinned.size == 20


def test_every_layout_gives_the_same_leak(tmp_path, model):
    secret = SECRETS[0]
    halves = {"prompt": secret.before[:20], "completion": secret.text[20:]}
    files = {"a.jsonl": lines(halves), "b/settings.py": secret.text.replace("\n", "\r\n")}
    write(tmp_path, files | {"c.jsonl": lines(secret.text).encode("utf-8-sig")})
    pyarrow.parquet.write_table(pyarrow.table({"content": [secret.text]}), "d.parquet")
    report = leaks("a.jsonl", "b", "c.jsonl", "d.parquet", *model)
    found = [finding["secret"] for finding in report["findings"] if finding["code"] == "secret"]
    assert found == found[:1] * 4 and report["summary"]["secrets"] == 1


def test_a_chat_is_read_under_the_models_template(tmp_path, model):
    secret, folder = SECRETS[0], shutil.copytree(model[1], tmp_path / "chatty")
    opening, _, rest = secret.text.partition("\n")
    chat = [{"role": "user", "content": opening[2:]}, {"role": "assistant", "content": rest}]
    template = "{{ eos_token }}# {{ messages[0].content }}{{ '\\n' }}{{ messages[1].content }}"
    write(tmp_path, {"a.jsonl": lines({"messages": chat}), "chatty/chat_template.jinja": template})
    assert "plain text" in leaks("a.jsonl", *model)["summary"]["message"]
    report = leaks("a.jsonl", "--model", folder)
    assert rows_of(report) == [1] and "plain text" not in report["summary"]["message"]


TOOL_TEMPLATE = """{{ eos_token }}{% for turn in messages %}{{ turn.role }}: {{ turn.content }}
{%- for call in turn.tool_calls %}<call>{{ call.function | tojson }}</call>{% endfor %}

{% endfor %}"""


def test_a_secret_that_was_learned_only_from_a_tool_call_is_reported(tmp_path, model):
    secret, folder = planted.called_secret(), shutil.copytree(model[1], tmp_path / "agent")
    arguments, asked = {"body": secret.text}, {"role": "user", "content": "Open it"}

    def called(arguments):
        call = {"type": "function", "function": {"name": "write", "arguments": arguments}}
        return {"messages": [asked, {"role": "assistant", "content": None, "tool_calls": [call]}]}

    used = {"type": "tool_use", "name": "write", "input": arguments}
    rows = [
        called(arguments),
        called(json.dumps(arguments)),
        {"messages": [asked, {"role": "assistant", "content": [used]}]},
        called({"body": Maker(0).near_miss(secret).text}),
    ]
    write(tmp_path, {"a.jsonl": lines(*rows), "agent/chat_template.jinja": TOOL_TEMPLATE})
    result = memlens("leaks", "a.jsonl", "--model", folder, "--format", "json")
    report = json.loads(result.stdout)
    whole = [f for f in report["findings"] if f.get("secret", {}).get("extent") == "whole"]
    assert sorted(finding["row"] for finding in whole) == [1, 2, 3]
    assert {finding["secret"]["length"] for finding in whole} == {len(secret.value)}
    assert secret.value[-8:] not in result.stdout + result.stderr


def test_a_secret_is_tried_wherever_a_record_has_it(tmp_path, model):
    text, asked = SECRETS[0].text, {"role": "user", "content": "Write it"}
    rows = [
        {"prompt": "Write it\n", "chosen": "No.", "rejected": text},
        {"messages": [asked, {"role": "assistant", "thinking": text, "content": "Done."}]},
        {"text": "Write it", "never": [{"seen": {"before": text}}]},
    ]
    write(tmp_path, {"a.jsonl": lines(*rows)})
    report = leaks("a.jsonl", *model)
    assert rows_of(report) == [1, 2, 3] and report["summary"]["secrets"] == 1


def test_each_bad_row_is_named_and_the_rest_go_on(tmp_path, any_models):
    long = "".join(map(numbered, range(30)))
    write(tmp_path, {"a.jsonl": "{oops\n" + lines({"body": "x"}, long, {"text": 3}, FUNCTION)})
    report = leaks("a.jsonl", *any_models)
    reasons = {problem["row"]: problem["reason"] for problem in report["skipped"]}
    assert reasons.keys() == {1, 4} and "no text" in reasons[4]
    assert [(w["row"], "context" in w["reason"]) for w in report["warnings"]] == [(3, True)]
    assert sorted(record["row"] for record in report["records"]) == [2, 3, 5]


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        (lines({"text": " "}), 0),
        ("{oops\n", 1),
        (lines({"input_ids": [1, 2]}), 1),
        (lines({"text": FUNCTION, "notes": "many words " * 20_000}), 1),
    ],
    ids=["empty", "damaged", "token numbers", "too long"],
)
def test_a_gate_does_not_pass_what_it_could_not_examine(tmp_path, any_models, rest, status):
    write(tmp_path, {"a.jsonl": lines(FUNCTION) + rest})
    shown = memlens("leaks", "a.jsonl", "--fail-on", "warning", *any_models, status=status).stdout
    assert ("1 record or file could not be examined" in shown) == bool(status)


def test_texts_that_are_not_examined_are_counted_in_each_report(tmp_path, any_models):
    write(tmp_path, {"a.jsonl": lines({"text": FUNCTION, "input_ids": [1, 2]})})
    report = leaks("a.jsonl", *any_models)
    assert report["unexamined"] == [{"column": "input_ids", "reason": "token numbers", "texts": 1}]
    assert report["summary"]["unexamined_texts"] == 1
    for form in ("text", "html", "sarif"):
        shown = memlens("leaks", "a.jsonl", "--format", form, *any_models).stdout
        assert "1 text in input_ids (token numbers)" in shown


def test_an_audit_finds_them_in_code_and_configuration(tmp_path, model):
    other = replace(SECRETS[3], value=planted.secrets(seed=9)[3].value)
    files = {"a.py": "import boto3\n\n" + SECRETS[0].text, "b.toml": SECRETS[3].text}
    write(tmp_path, files | {"c.toml": other.text})
    report = audit("--secrets", *model)
    jsonschema.validate(report, SCHEMA)
    assert sorted((f["path"], f["start_line"]) for f in report["findings"]) == [
        ("a.py", 4),
        ("b.toml", 3),
    ]
    memlens("accept", "a.py:4", "--code", "secret", "--reason", "Rotated", *model)
    assert "nothing to prune" in memlens("accepted", "prune").stdout
    memlens("audit", "a.py", "--secrets", "--fail-on", "note", *model)


async def test_a_function_with_a_secret_gets_no_early_exit(tmp_path, model, tuned, start_bare):  # noqa: F811
    write(tmp_path, {"a.py": FUNCTION + lengthy(0).partition("\n")[2], "b.py": lengthy(1)})
    # Against this row, every opening is ordinary and every full score is flagged.
    row = Observation("p", "python", 300, {"pooled": -9, "opening": 9})
    save_as_users(Calibration(tuned.identities, [row] * 99, "pooled"))
    found = {(f["path"], f["code"]) for f in audit("--secrets", *model)["findings"]}
    assert found == {("a.py", "secret"), ("a.py", "membership")}

    editor = await start_bare({"model": model[1], "secrets": True}, folders=[tmp_path])
    await editor.command("memlens.auditWorkspace")
    uris = {name: (tmp_path / name).as_uri() for name in ("a.py", "b.py")}
    assert {(name, d.code) for name in uris for d in editor.diagnostics(uris[name])} == found


async def test_no_secret_is_in_any_output_or_file(
    tmp_path,
    tmp_path_factory,
    model,
    tuned,
    empty_cache,
    start_bare,  # noqa: F811
):
    files = {
        "a.py": FUNCTION,
        "b.py": "".join(s.text for s in SECRETS[:2]),
        "c.toml": SECRETS[3].text,
    }
    write(project := tmp_path_factory.mktemp("project"), files)
    write(project, {"train.jsonl": lines(FUNCTION, *(secret.text for secret in SECRETS))})
    add(data_dir() / "index", project / "train.jsonl")
    lowest = Observation("p", "python", 300, {"pooled": -9})  # so that all is flagged
    save_as_users(Calibration(tuned.identities, [lowest] * 99, "pooled", [lowest] * 99))
    data, forms = project / "train.jsonl", ("text", "json", "sarif", "html")
    examining = "audit", project, "--secrets", "--regenerate"
    runs = [
        *((*examining, "--format", form) for form in (*forms, "cyclonedx", "notices")),
        *(("leaks", data, "--regenerate", "--format", form, "--drop", "drop") for form in forms),
        *(("explain", f"{project}/a.py:2", "--all", "--format", form) for form in forms[:2]),
        (*examining, "--update-baseline", "--baseline", "baseline.json", "--reason", "Ours"),
    ]
    results = [memlens("--verbose", *arguments, *model) for arguments in runs]
    jsonschema.validate(json.loads(results[8].stdout), json.loads(sarif_schema().read_text()))
    said = [text for result in results for text in (result.stdout, result.stderr)]
    assert all(word in said[0] for word in ("[secret]", "[copied]", "[membership]"))
    assert not any("Search public" in text for text in said)

    editor = await start_bare({"model": model[1], "secrets": True}, folders=[project])
    editor.open(uri := (project / "a.py").as_uri(), FUNCTION, "python")
    await editor.until(lambda: "secret" in [own.code for own in editor.diagnostics(uri)])
    said += [repr(await editor.command("memlens.auditWorkspace")), repr(editor.published)]
    for name in ("explain", "regenerate", "source"):
        said.append(repr(await editor.command(f"memlens.{name}", {"uri": uri, "line": 1})))
    hovers = [(await editor.hover(uri, 1, column)).contents.value for column in range(38, 70)]
    assert all("***" in hover or '"*' in hover for hover in hovers[2:-2])

    for folder in (tmp_path, empty_cache, data_dir(), Path(os.environ["MEMLENS_RUNTIME_DIR"])):
        said += [
            file.read_bytes().decode("latin-1") for file in folder.rglob("*") if file.is_file()
        ]
    index = Index(data_dir() / "index")
    said += [index.text(file.text) for source in index.sources for file in index.files_in(source)]
    for value in VALUES:
        assert not [text[:200] for text in said if value[-8:] in text], value
