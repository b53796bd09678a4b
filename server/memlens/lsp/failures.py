"""Telling the user that the models have failed, with buttons for what may mend that."""

from lsprotocol import types

from memlens.lsp.editor import Editor

REMEDY = "memlens/remedy"
_RETRY = "Retry"
# Only a client can change its settings, so these are passed back to ours.
_USE_CPU, _CHOOSE_MODEL = "Use the CPU", "Choose Model"
_REMEDIES = {_USE_CPU: "useCpu", _CHOOSE_MODEL: "chooseModel"}


async def offer_remedies(editor: Editor, failure: str) -> bool:
    """Show a failure, and say whether the user wants another try."""
    choices = [_RETRY]
    if editor.is_ours:
        choices.append(_CHOOSE_MODEL)
        if "--device cpu" in failure:
            choices.insert(0, _USE_CPU)
    message, kind = editor.reworded(failure), types.MessageType.Error
    answer = await editor.ask(message, choices, unable="", kind=kind)
    if answer == "":
        editor.tell(message, kind)
    elif answer in _REMEDIES:
        editor.notify(REMEDY, {"remedy": _REMEDIES[answer]})
    return answer == _RETRY
