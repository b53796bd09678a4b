import os

from memlens.base.storage import data_dir
from tests.copies.samples import KILN, add
from tests.lsp.conftest import traced
from tests.support import audit, write


async def test_a_block_is_flagged_explained_and_accepted(fp32_editor, uri, underscore, tmp_path):
    editor = fp32_editor
    statements = underscore.read_text().split("function eq(a, b, stack) {\n")[1]
    script = statements.split("\n  }\n")[0].replace("return ", "result = ") + "\n"
    other = "\n".join(KILN.splitlines()[1:-2]) + "\n"
    write(tmp_path, {"replayed.js": script + KILN + other})
    audit("--full-scores")  # puts the recorded traces in the cache
    editor.open(uri, script + KILN + other)
    diagnostic, *_ = await editor.settled(uri)
    line = diagnostic.range.start.line
    assert line < script.count("\n") and "this block" in diagnostic.message
    assert "unseen blocks" in (await editor.hover(uri, line, 8)).contents.value
    before = traced()
    editor.change(uri, script + KILN + other.replace("0.35", "0.36"))
    await editor.settled(uri)
    assert len(traced() - before) == 3  # one block, by three models
    place = {"uri": uri, "line": line}
    assert "unseen blocks" in (await editor.command("memlens.explain", place))["markdown"]
    await editor.command("memlens.accept", place | {"reason": "Ours"})
    await editor.until(lambda: line not in editor.lines(uri))


async def test_the_audit_counts_as_the_command_line_does(start_bare, tmp_path, tmp_path_factory):
    write(source := tmp_path_factory.mktemp("kiln"), {"kiln.js": KILN})
    add(data_dir() / "index", source)
    write(tmp_path, {os.fsdecode(b"caf\xe9.js"): KILN, "a.cob": "MOVE 1 TO A.\n"})
    editor = await start_bare({"model": "none"})
    report = await editor.command("memlens.auditWorkspace")
    assert "COBOL" in report["coverage"].pop("message") and report["copies"] == 1
    assert report["coverage"] == audit("--model", "none")["coverage"]
