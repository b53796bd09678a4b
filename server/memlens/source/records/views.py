"""A record as a trainer puts it to a model.

A record has several views if it has several answers or chats, as a preference has. A text that no
view shows, because its column is unknown or the template drops it, becomes a view of its own.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from memlens.source.decoding import normalize
from memlens.source.records import columns
from memlens.source.records.chats import (
    Message,
    calls_as_text,
    chats_in,
    contents,
    message_of,
)
from memlens.source.records.columns import is_answer, named, plain_name
from memlens.source.records.escapes import escaped_strings
from memlens.source.records.reading import Record
from memlens.source.records.texts import Text, texts_of
from memlens.source.records.values import opened

_MIN_LINE_CHARACTERS = 60  # shorter lines that are left over share one view


@dataclass(frozen=True)
class View:
    """One text that a model is given."""

    text: str  # a chat's is plain, until it is put in the model's template
    column: str = ""  # which tells it from the record's first view
    answers: Sequence[str] = ()  # the parts that every trainer trains on, if not the whole
    chat: list[Message] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)
    label: str = ""  # its language, or a file's name
    is_templated: bool = False
    is_scored: bool = True  # or else it is tried for secrets only

    def answer_spans(self) -> Iterator[range]:
        """Find its answers, and what else the assistant writes, such as reasoning and calls."""
        end = len(self.text)
        for answer in reversed(self.answers):
            if answer and (start := self.text.rfind(answer, 0, end)) >= 0:
                yield range(start, start + len(answer))
                end = start
        turns = [turn | {"content": ""} for turn in self.chat if turn["role"] == "assistant"]
        written = [text.value.strip() for text in texts_of(turns, "") if not text.is_word]
        strings = [(normalize(s.text), s.offsets) for s in escaped_strings(self.text) if written]
        for value in written:
            if (start := self.text.rfind(value)) >= 0:
                yield range(start, start + len(value))
            else:
                yield from (range(at[0], at[-1]) for text, at in strings if text.strip() == value)


def views_of(record: Record, chosen: Sequence[str] = ()) -> list[View]:
    """Put its columns together. `chosen` names those that make up its one text, in their order."""
    if chosen:
        filled = [column for column in chosen if column in record.filled]
        return [_view(record, filled, is_last_an_answer=True)] if filled else []
    main = record.main
    worded = {text.column for text in record.texts if not text.is_word}
    others = [column for column in record.filled if column not in main]
    answers = [c for c in others if is_answer(c) and (c in worded or _is_surely_answer(record, c))]
    prompt = named(record.filled, columns.PROMPTS)
    if len(main) == 1 and any(chats_in(record.fields[main[0]])) and not is_answer(main[0]):
        prompt = main
    views = [
        replace(_view(record, [*prompt, column], is_last_an_answer=True), column=column)
        for column in answers
    ]
    for column in others:
        if column not in answers and plain_name(column) not in columns.SYSTEM:
            chats = chats_in(record.fields[column])
            views += (replace(_chat_view(record, chat), column=column) for chat in chats)
    if main:
        first = _view(record, main, is_last_an_answer=is_answer(main[-1]))
        # A prompt by itself adds nothing to the views that go on from it.
        if not (views and main == prompt and not first.answers):
            views.insert(0, first)
    elif not views and worded:
        views = [View("\n\n".join(text.value for text in record.texts if not text.is_word))]
    return [replace(views[0], column=""), *views[1:]] if views else []


def _is_surely_answer(record: Record, column: str) -> bool:
    """A single word under a name such as `response_id` is not."""
    is_usual = plain_name(column) in (*columns.ANSWERS, "rejected")
    return is_usual or any(chats_in(record.fields[column]))


def _view(record: Record, names: Sequence[str], *, is_last_an_answer: bool) -> View:
    values = [record.fields[name] for name in names]
    chats = [_turns(name, value) for name, value in zip(names, values, strict=True)]
    if any(chats):
        chat: list[Message] = []
        for name, value, turns in zip(names, values, chats, strict=True):
            is_reply = is_answer(name) or (is_last_an_answer and name == names[-1])
            said = {"role": "assistant" if is_reply else "user", "content": _as_text(value)}
            chat = _continued(chat, turns or [said], is_another_answer=is_answer(name))
        return _chat_view(record, chat)
    parts = [*map(_as_text, values)]
    # Trainers join a prompt and its completion as they are. For instructions each has its own way.
    joint = "\n\n" if plain_name(names[0]) in ("instruction", "question") else ""
    return View(joint.join(parts), answers=parts[-1:] if is_last_an_answer and parts[1:] else [])


def _turns(column: str, value: Any) -> list[Message]:
    found = next(chats_in(value), [])
    is_unmarked = plain_name(column) in columns.WHOLE and isinstance(value, list)
    if not found and is_unmarked and all(isinstance(turn, dict) for turn in value):
        return [*map(message_of, value)] if any(contents(value)) else []
    return found


def _continued(
    chat: list[Message], turns: list[Message], *, is_another_answer: bool
) -> list[Message]:
    """An answer may repeat its prompt, or stand in place of the one that ends the chat."""
    asked = [turn["content"] for turn in chat if turn["role"] == "user"]
    if asked and asked == [t["content"] for t in turns if t["role"] == "user"][: len(asked)]:
        return turns
    is_answered = chat and chat[-1]["role"] == turns[0]["role"] == "assistant"
    return [*(chat[:-1] if is_another_answer and is_answered else chat), *turns]


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n".join(value)
    return normalize(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _chat_view(record: Record, chat: list[Message]) -> View:
    system = [record.fields[column] for column in named(record.filled, columns.SYSTEM)]
    if (words := "".join(contents(system[:1]))) and chat[0]["role"] != "system":
        chat = [{"role": "system", "content": normalize(words)}, *chat]
    listed = [opened(record.fields[column]) for column in named(record.filled, columns.TOOLS)]
    tools = listed[0] if listed and isinstance(listed[0], list) else []
    return View(
        "\n".join(part for turn in chat for part in (turn["content"], *calls_as_text(turn))),
        answers=[turn["content"].strip() for turn in chat if turn["role"] == "assistant"],
        chat=chat,
        tools=[tool for tool in map(opened, tools) if isinstance(tool, dict)],
    )


def remaining_views(views: Sequence[View], texts: Sequence[Text]) -> Iterator[View]:
    """Give a view to each tool call and each text that these, in their final form, do not show."""
    shown = "\0".join(view.text for view in views)
    if calls := [call for view in views for turn in view.chat for call in calls_as_text(turn)]:
        decoded = "\0".join([shown, *(normalize(s.text) for s in escaped_strings(shown))])
        for call in dict.fromkeys(calls):
            arguments = texts_of(json.loads(call)["arguments"], "")
            if any(text.value.strip() not in decoded for text in arguments):
                yield View(call, "a tool call")
                shown += f"\0{call}"
    lines = []
    for text in {text.value.strip(): text for text in texts}.values():
        if text.value.strip() in shown:
            continue
        if text.is_word or (text.is_one_line and len(text.value) < _MIN_LINE_CHARACTERS):
            lines.append(f"{text.key}: {text.value.strip()}\n")
        else:
            yield View(text.value, text.column, label=text.label, is_scored=not text.is_prompt)
    if lines:
        yield View("".join(lines), "its short fields", is_scored=False)
