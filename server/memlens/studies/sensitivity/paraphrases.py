"""Five rewordings of a prose prompt, each further from it in embedding distance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memlens.source.jsonl import shown
from memlens.studies.sensitivity.prose import CODE_LINE, lost, paragraphs
from memlens.studies.sensitivity.regions import Region
from memlens.studies.sensitivity.tasks import Task
from memlens.studies.sensitivity.variants import Ladder, Variant, after
from memlens.syntax.renaming import LEVELS

_CANDIDATES = 20
# In cosine distance. Further than this, a rewording is about something else.
_FURTHEST = 0.25


@dataclass(frozen=True)
class ProseModels:
    reword: Callable[[str, int], Sequence[str]]  # from a text and a count, that many rewordings
    distances: Callable[[str, Sequence[str]], Sequence[float]]


def paraphrase_ladder(task: Task, regions: Sequence[Region], models: ProseModels) -> Ladder:
    """Paraphrases that come with the task are used in place of generated ones."""
    offered = task.paraphrases or _generated(task.prompt, models)
    distinct = {_wording(text): text for text in offered if text.strip()}
    distinct.pop(_wording(task.prompt), None)
    losses = {text: missing for text in distinct.values() if (missing := lost(task.prompt, text))}
    whole = [text for text in distinct.values() if text not in losses]
    ranked = sorted(zip(_distances(task.prompt, whole, models), whole, strict=True))
    near = [text for distance, text in ranked if task.paraphrases or distance <= _FURTHEST]

    notes = []
    if not regions and not task.paraphrases and CODE_LINE.search(task.prompt):
        notes.append("Its code holds no function that parses, so no name is changed.")
    if losses:
        parts = dict.fromkeys(shown(part) for missing in losses.values() for part in missing)
        notes.append(f"Paraphrases dropped for losing {', '.join(parts)}: {len(losses)}.")
    if len(near) < len(whole):
        notes.append(f"Paraphrases dropped as too far in meaning: {len(whole) - len(near)}.")
    if not near:
        notes.append("It has no usable paraphrase.")
    elif len(near) < LEVELS:
        notes.append(f"Some levels share a paraphrase, since it has only {len(near)}.")
    levels = range(1, LEVELS + 1) if near else ()
    prompts = [task.prompt, *(near[math.ceil(n * len(near) / LEVELS) - 1] for n in levels)]
    return Ladder(
        task, "paraphrase", [_variant(task, prompt, regions) for prompt in prompts], notes
    )


def _variant(task: Task, prompt: str, regions: Sequence[Region]) -> Variant:
    last = regions[-1] if regions else None
    opening = task.prompt[last.start : last.end] if last and last.is_continued else ""
    given = prompt if opening else after(prompt, task.reference, "")
    return Variant(given, task.reference, task.reference, opening)


def _generated(prompt: str, models: ProseModels) -> list[str]:
    versions = [prompt] * _CANDIDATES
    for start, end in reversed(paragraphs(prompt)):
        reworded = models.reword(" ".join(prompt[start:end].split()), _CANDIDATES)
        versions = [
            version[:start] + (new.strip() or prompt[start:end]) + version[end:]
            for version, new in zip(versions, reworded, strict=True)
        ]
    return versions


def _distances(prompt: str, texts: Sequence[str], models: ProseModels) -> Sequence[float]:
    """Of the prose alone: a long example that both share would make any two look alike."""

    def prose(text: str) -> str:
        return " ".join(text[start:end] for start, end in paragraphs(text)) or text

    return models.distances(prose(prompt), list(map(prose, texts))) if texts else []


def _wording(text: str) -> str:
    return " ".join(text.lower().split())
