"""Putting records' chats in the model's template, and making up for what that leaves out."""

from dataclasses import replace

from memlens.inference.messages import Render
from memlens.inference.tracer import Tracer
from memlens.source.records.chats import Message, with_parsed_arguments
from memlens.source.records.unexamined import Unexamined
from memlens.source.records.views import View, remaining_views
from memlens.source.training import MAX_CHARACTERS, TrainingRecord

TOO_LONG = f"over {MAX_CHARACTERS:,} characters"


def templated(tracer: Tracer, records: list[TrainingRecord]) -> list[TrainingRecord]:
    """A chat that the template refuses, or that has none, stays plain text."""
    asked = [(chat, v.tools) for record in records for v in record.views for chat in _spellings(v)]
    if not asked:
        return records
    job = Render([chat for chat, _ in asked], [tools for _, tools in asked])
    rendered = iter(tracer.ask(tracer.models.target, job))
    done = []
    for record in records:
        views: dict[str, View] = {}
        for view in record.views:
            texts = [text for _ in _spellings(view) if (text := next(rendered))]
            for text in texts or [view.text]:
                views.setdefault(text, replace(view, text=text, is_templated=bool(texts)))
        done.append(replace(record, views=[*views.values()]))
    return done


def _spellings(view: View) -> list[list[Message]]:
    """Some trainers parse a call's JSON-encoded arguments first, and some pass them as they are."""
    if not view.chat:
        return []
    parsed = with_parsed_arguments(view.chat)
    return [view.chat] if parsed == view.chat else [view.chat, parsed]


def with_remaining_texts(record: TrainingRecord) -> TrainingRecord:
    """Add a view for each text that none shows. One that is too long is counted instead."""
    # The first was held to the limit when it was read.
    views = [v for n, v in enumerate(record.views) if not n or len(v.text) <= MAX_CHARACTERS]
    unexamined = [*record.unexamined]
    for view in [*remaining_views(views, record.texts)]:
        if len(view.text) <= MAX_CHARACTERS:
            views.append(view)
        else:
            unexamined.append(Unexamined(view.column, TOO_LONG))
    return replace(record, views=views, unexamined=unexamined)
