"""Training data in each shape and container gives its code to both the index and `leaks`."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
from collections import Counter
from pathlib import Path

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.leaks.made_up import SHAPES, Maker
from memlens.base.errors import MemlensError
from memlens.source import compression
from memlens.source.records.code import Code, code_of
from memlens.source.records.escapes import possible_secrets
from memlens.source.records.reading import read_records
from memlens.source.records.unexamined import Unexamined
from memlens.source.training import MAX_CHARACTERS, Problem, read_training
from memlens.studies.leaks.templating import with_remaining_texts
from tests.copies.samples import KILN, TIDES, add, found, renamed
from tests.support import commit, memlens, write

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODE = 'def greet(name):\n    return "héllo, " + name; pass\n'
ASKED = {"role": "user", "content": "Write it"}
ARGUMENTS = {"path": "a.py", "body": CODE}
CALL = {"name": "write", "arguments": ARGUMENTS}


def said(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def calling(arguments):
    call = {"id": "c1", "type": "function", "function": {"name": "write", "arguments": arguments}}
    return {"messages": [ASKED, said(tool_calls=[call])]}


LAYOUTS = {
    "beside text": {"text": "Greet someone.", "code": CODE},
    "context": {"instruction": "Explain", "context": CODE, "response": "It greets."},
    "unknown columns": {"query": "Write it", "target": CODE},
    "unknown nesting": {"id": 3, "steps": [{"edits": {"a.py": [{"new": CODE}]}}]},
    "a key": {"text": "Scores", "scores": {CODE: 1}},
    "lines": {"cells": [{"source": CODE.splitlines(keepends=True)}]},
    "conversation": {"conversation": [ASKED, said(CODE)]},
    "bare chat": [ASKED, said(CODE)],
    "chat as JSON": {"messages": json.dumps([ASKED, said(CODE)])},
    "chat as numpy prints it": {"messages": f"[{ASKED}\n {said(CODE)}]"},
    "parts": {"contents": [{"role": "model", "parts": [{"text": CODE}]}]},
    "system": {"system": CODE, "conversations": [{"from": "gpt", "value": "Yes."}]},
    "reasoning": {"messages": [ASKED, said("Done.", reasoning_content=CODE)]},
    "thinking part": {"messages": [ASKED, said([{"type": "thinking", "thinking": CODE}])]},
    "rejected": {"prompt": "Write it\n", "chosen": "No.", "rejected": CODE},
    "rejected chat": {"prompt": "Write it", "chosen": [said("No.")], "rejected": [said(CODE)]},
    "preferred": {"input": {"messages": [ASKED]}, "non_preferred_output": [said(CODE)]},
    "steps": {"prompt": "Write it\n", "completions": [CODE], "labels": [True]},
    "call": calling(ARGUMENTS),
    "encoded call": calling(json.dumps(ARGUMENTS)),
    "call encoded twice": calling(json.dumps({"input": json.dumps(ARGUMENTS)})),
    "cut-off call": calling(json.dumps(ARGUMENTS)[:-2]),
    "tool use": {"messages": [said([{"type": "tool_use", "name": "w", "input": ARGUMENTS}])]},
    "call in prose": {"text": f"Sure.\n<tool_call>\n{json.dumps(CALL)}\n</tool_call>"},
    "call as a turn": {"conversations": [{"from": "function_call", "value": json.dumps(CALL)}]},
    "tool's result": {"messages": [{"role": "tool", "content": json.dumps({"file": CODE})}]},
}


def saved(*rows, name="a.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(name)


def for_the_index(path):
    return [[*code_of(record)] for record in read_records(path)]


def indexed_texts(path):
    return [[c.text for c in row if isinstance(c, Code)] for row in for_the_index(path)]


def for_leaks(path, *fields):
    return [*map(with_remaining_texts, read_training([path], fields))]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_code_to_both(layout):
    path = saved(LAYOUTS[layout], LAYOUTS[layout])
    assert any(CODE in text for text in indexed_texts(path)[0])
    assert any(CODE in view.text for view in for_leaks(path)[0].views)


_KEYS = st.sampled_from(
    "text messages role content name arguments input chosen rejected tools system path x".split()  # noqa: SIM905
)
_OTHERS = st.recursive(
    st.sampled_from([None, 1, "", "user", "assistant", "some words", "[]"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=5,
)


def _objects_around(inner):
    return st.builds(lambda o, k, v: o | {k: v}, st.dictionaries(_KEYS, _OTHERS), _KEYS, inner)


_NESTED = st.recursive(
    st.just(CODE),
    lambda inner: st.one_of(
        _objects_around(inner),
        _objects_around(inner).map(json.dumps),
        st.tuples(_OTHERS, inner).map(list),
    ),
    max_leaves=3,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(_objects_around(_NESTED))
def test_code_is_found_under_any_names_and_at_any_depth(row):
    path = saved(row)
    assert any(CODE.strip() in text for text in indexed_texts(path)[0])
    assert any(CODE.strip() in view.text for view in for_leaks(path)[0].views)


def as_csv(rows, **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, rows[0], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def as_arrow(save):
    save(pyarrow.Table.from_pylist(ROWS), sink := io.BytesIO())
    return sink.getvalue()


def _stream(table, sink):
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)


ROWS = [{"prompt": "First\n", "completion": "x = 1\n"}, {"prompt": "Then\n", "completion": CODE}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
CONTAINERS = {
    "a.jsonl.gz": gzip.compress(LINES),
    "a.jsonl.bz2": bz2.compress(LINES),
    "a.jsonl.xz": lzma.compress(LINES),
    "a.jsonl.zst": b"".join(map(zstd.compress, LINES.splitlines(keepends=True))),
    "list.json": json.dumps(ROWS, indent=2).encode("utf-16"),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}, indent=2),
    "a.csv": as_csv(ROWS),
    "a.csv.gz": gzip.compress(as_csv(ROWS).encode()),
    "a.tsv": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "excel.csv": f"sep=;\n{as_csv(ROWS, delimiter=';')};\n".encode("utf-8-sig"),
    "titled.csv": "Our data,\n\n" + as_csv(ROWS).replace("prompt,completion", "Prompt,Completion "),
    "a.parquet": as_arrow(pyarrow.parquet.write_table),
    "a.feather": as_arrow(pyarrow.feather.write_feather),
    "a.arrow": as_arrow(_stream),
    "a.arrow.zst": zstd.compress(as_arrow(_stream)),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_each_container_gives_the_same_rows_by_itself_and_in_a_folder(tmp_path, name):
    write(tmp_path, {f"data/{name}": CONTAINERS[name]})
    expected = ["First\nx = 1\n", f"Then\n{CODE}"]
    assert [texts[0] for texts in indexed_texts(Path("data", name))] == expected
    for path in (Path("data", name), Path("data")):
        read = [(record.address.row, record.views[0].text) for record in for_leaks(path)]
        assert read == [*enumerate(expected, start=1)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl.zst", zstd.compress(LINES)[:-9], "cut-off Zstandard"),
        ("a.jsonl.bz2", bz2.compress(LINES)[:-9], "cut-off bzip2"),
        ("a.arrow", CONTAINERS["a.arrow"][:-40], "not a whole Arrow"),
        ("a.csv", 'text\nfirst\n"x = 1\ny = 2\n', "line 3: not valid CSV"),
        ("a.csv", '"x = 1\ny = 2",z = 3\n', "no header"),
        ("a.json", json.dumps(ROWS, indent=2)[:-9], r"line \d+: not valid JSON"),
    ],
    ids=range(6),
)
def test_a_damaged_file_names_the_cause(tmp_path, name, content, cause):
    write(tmp_path, {name: content})
    with pytest.raises(MemlensError, match=cause):
        for_the_index(Path(name))


def test_a_file_that_is_read_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_WHOLE_BYTES", 1_000)
    write(tmp_path, {"a.csv.gz": gzip.compress(b"text\n" * 1_000)})
    with pytest.raises(MemlensError, match="past the limit"):
        for_the_index(Path("a.csv.gz"))


def test_a_preference_is_two_chats_with_one_prompt():
    whole = {"chosen": [ASKED, said("Yes.")], "rejected": [ASKED, said("No.")]}
    apart = {"chosen": said("Yes."), "rejected": said("No.")}
    rows = whole, whole | {"prompt": "Write it"}, apart | {"messages": [ASKED]}
    for record in for_leaks(saved(*rows)):
        assert [view.chat for view in record.views] == [*whole.values()]


def test_a_call_is_part_of_the_answer_and_a_prompt_is_not():
    (record,) = for_leaks(saved(calling(json.dumps(ARGUMENTS))))
    view = record.views[0]
    answers = [view.text[span.start : span.stop] for span in view.answer_spans()]
    assert answers == [json.dumps(CODE, ensure_ascii=False)[1:-1]]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_secret_is_found_whole_through_the_escapes_of_a_call(shape):
    secret = Maker(3).secret(shape)
    once = json.dumps({"body": secret.text})
    for text in (once, json.dumps({"arguments": once})):
        places = {value: place for place, value in possible_secrets(text).items()}
        start, end, _ = places[secret.value]
        assert text[start:end].replace("\\", "") == secret.value.replace("\n", "n")


def test_what_is_not_examined_is_counted():
    image = "data:image/png;base64,AAAA"
    row = {"text": CODE, "id": "a1", "image": image, "input_ids": [1, 2], "notes": "a b " * 60_000}
    unreadable = [Unexamined("image", "binary"), Unexamined("input_ids", "token numbers")]
    path = saved(row)
    too_long = Unexamined("notes", f"over {MAX_CHARACTERS:,} characters")
    assert for_leaks(path)[0].unexamined == [*unreadable, too_long]
    columns = Counter(text.column for text in for_leaks(path, "text")[0].unexamined)
    assert columns == dict.fromkeys(("id", "image", "input_ids", "notes"), 1)
    told = memlens("index", "add", path, "--index", "index").stderr
    assert "1 text in image (binary)" in told and "1 text in id (single words" in told


def test_a_password_that_only_its_key_names_is_not_indexed():
    password = f"{Maker(1).word()}({Maker(2).word()})7"
    (row,) = for_the_index(saved(calling({"password": password, "body": CODE})))
    assert password not in repr(row) and Unexamined("messages", "secrets") in row


@pytest.mark.parametrize(
    "body",
    [
        TIDES,
        "*** Begin Patch\n*** Add File: a.py\n" + "".join(f"+{x}\n" for x in TIDES.splitlines()),
        "".join(f"{n:6}\t{line}\n" for n, line in enumerate(TIDES.splitlines(), start=1)),
    ],
    ids=["file", "patch", "listing"],
)
def test_a_copy_of_a_tool_call_names_its_row(tmp_path, body):
    add(tmp_path / "index", saved({"text": KILN}, calling(json.dumps({"body": body}))))
    (copy,) = found(tmp_path / "index", "a.py", renamed("tides.py"))
    assert str(copy.source) == "a.jsonl, row 2"


@pytest.mark.parametrize(
    ("fields", "licence"),
    [
        ({"path": "a/m.py", "license": "MIT"}, "MIT"),
        ({"path": "a/m.py", "license": ["GPL-3.0-only"]}, "GPL-3.0-only"),
        ({"meta": {"path": "a/m.py", "licenses": ["mit", "isc"]}}, "MIT AND ISC"),
        ({"max_stars_repo_path": "a/m.py", "max_stars_repo_licenses": ["ISC"]}, "ISC"),
        ({"path": "a/m.py", "license": ["MIT", "Our own terms"]}, "unknown"),
    ],
)
def test_a_record_gives_its_path_and_licence(tmp_path, fields, licence):
    add(tmp_path / "index", saved({"content": TIDES} | fields))
    (copy,) = found(tmp_path / "index", "a.py", TIDES)
    assert (copy.source.path, copy.licence.expression) == ("a/m.py", licence)


def test_a_folder_gives_its_records_and_tells_what_it_leaves(tmp_path):
    row = json.dumps({"text": TIDES}) + "\n"
    files = {
        "package.json": '{"name": "ours", "license": "MIT"}',
        "kiln.js": KILN,
        "shards/a.jsonl": "{oops\n" + row,
        "shards/b.parquet": "PAR1",
        "settings.json": '{"input": "src", "output": "out"}',
        "report.json": json.dumps({"findings": [{"quoted": TIDES}, {"quoted": KILN}]}),
        ".gitignore": "big.jsonl\n",
        "big.jsonl": row,
    }
    commit(tmp_path / "ours", files)
    (outcome,) = add(tmp_path / "index", tmp_path / "ours")
    told = " ".join(outcome.omissions)
    assert all(x in told for x in ("1 bad row", "b.parquet", "report.json", "big.jsonl"))
    assert "1 more file" in told
    (copy,) = found(tmp_path / "index", "a.py", TIDES)
    assert (copy.source.path, copy.source.row) == ("shards/a.jsonl", 2)
    assert copy.licence.expression == "unknown"  # the project's licence is not its data's
    problems = [item for item in read_training([Path("ours")]) if isinstance(item, Problem)]
    assert {p.address.path.name for p in problems} == {"a.jsonl", "b.parquet", "big.jsonl"}
