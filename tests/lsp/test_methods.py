import re
from pathlib import Path

from lsprotocol import types

from tests.lsp.conftest import traced
from tests.samples import numbered
from tests.support import audit, memlens, write

HUMAN = """\
def settle_invoice(customer, rechnung):
    # the bank rounds against us on Fridays
    outstanding_amount = customer.balance - rechnung.total
    fee=customer.tier.fee
    return round(outstanding_amount - fee, 2) if fee else outstanding_amount
"""
# The server, but it notes each run of the linter.
WITNESS = """\
import sys
from memlens.__main__ import run

def note(event, arguments):
    if event == "subprocess.Popen" and "ruff" in str(arguments[0]):
        with open({log!r}, "a") as log:
            log.write("ran\\n")

sys.addaudithook(note)
run()
"""


async def hover_on(editor, uri, text, part):
    *above, before = text[: text.index(part)].split("\n")
    return (await editor.hover(uri, len(above), len(before))).contents.value


async def test_sersem_shows_its_weights_and_an_edit_recomputes_one_mask(start, tmp_path):
    log = tmp_path / "lints"
    editor = await start({"method": "sersem"}, program=("-c", WITNESS.format(log=str(log))))
    uri = (tmp_path / "a.py").as_uri()
    text = "\n".join([HUMAN, numbered(1), numbered(2)])
    editor.open(uri, text, "python")
    await editor.settled(uri)
    for part, weight in {
        "Fridays": "Weight 10: a comment",
        "outstanding": "Weight 3: an identifier of over 10 characters",
        "hnung": "Weight 10: an identifier in which half or more of the words are not English",
        "=customer": "Weight 5: at or beside a formatting fault: Missing whitespace around",
        "return": "Weight 0.1: a keyword",
    }.items():
        hover = await hover_on(editor, uri, text, part)
        assert weight in hover and "Z-score" in hover and "by sersem" in hover
    assert len(log.read_text().split()) == 3

    text = "# moves every function down\n" + text.replace("fee=customer", "fee = customer")
    editor.change(uri, text)
    await editor.settled(uri)
    assert "Weight 0.1" in await hover_on(editor, uri, text, "= customer.tier")
    assert len(log.read_text().split()) == 4


async def test_a_change_of_method_runs_no_model_and_agrees_with_the_command_line(
    editor, uri, known
):
    write(Path(), {"app.js": known})
    editor.open(uri, known)
    await editor.until(lambda: editor.diagnostics(uri))
    traces = traced()

    editor.configure(method="synprune", fpr=0.5)
    await editor.until(lambda: any("by synprune" in d.message for d in editor.diagnostics(uri)))
    assert "Weight 0: forced by the grammar" in await hover_on(editor, uri, known, ", iterator")
    (function,) = audit("app.js", "--method=synprune", "--fpr=0.5")["functions"]
    assert "_.max: " + function["findings"][0]["message"] == editor.diagnostics(uri)[0].message
    assert traced() == traces

    editor.configure(method="pac")
    await editor.until(lambda: editor.status["state"] == "uncalibrated")
    assert "memlens calibrate --method pac" in editor.status["message"]
    await editor.until(lambda: not editor.diagnostics(uri))


async def test_a_code_action_and_explain_show_the_score_under_other_names(editor, uri, known):
    editor.open(uri, known)
    (diagnostic,) = await editor.until(lambda: editor.diagnostics(uri))
    document, context = types.TextDocumentIdentifier(uri), types.CodeActionContext([])
    params = types.CodeActionParams(document, diagnostic.range, context)
    *_, action = await editor.client.text_document_code_action_async(params)
    assert action.title == "Show how the score changes under other names"
    page = (await editor.command("memlens.sensitivity", {"uri": uri, "line": 0}))["markdown"]
    rows = re.findall(r"^\| (\d of \d) \| (\S+) \|", page, re.MULTILINE)
    assert len(rows) == 6 and float(rows[0][1]) > float(rows[-1][1]) and "iterator" in page

    write(Path(), {"app.js": known})
    printed = memlens("explain", "app.js:1", "--no-regenerate").stdout
    assert re.findall(r"^ *(\d of \d) +(\S+)", printed, re.MULTILINE) == rows
