"""A task at each level of change. Level 0 is the task as it was given."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memlens.studies.sensitivity.regions import Region, is_whole_function
from memlens.studies.sensitivity.tasks import Task
from memlens.syntax.masks.lexemes import Kind, lexemes
from memlens.syntax.renaming import LEVELS, at_level, new_names, renamed
from memlens.syntax.scopes import Span, local_variables
from memlens.syntax.snippets import Snippet, parse_snippet

Variables = dict[str, list[Span]]


@dataclass(frozen=True)
class Variant:
    prompt: str
    reference: str
    expected: str  # the reference, with only the changes that the prompt shows
    opening: str = ""  # the prompt's code that an answer goes on from


@dataclass(frozen=True)
class Ladder:
    """A task's six variants, or the reason why it has only the first."""

    task: Task
    perturbation: str  # renaming or paraphrase
    variants: Sequence[Variant]
    notes: Sequence[str] = ()

    @property
    def is_whole(self) -> bool:
        return len(self.variants) > LEVELS


def after(prompt: str, reference: str, opening: str) -> str:
    """The prompt as the model gets it: an answer must not run into its last word."""
    is_apart = prompt[-1].isspace() or reference[0].isspace()
    return prompt if is_apart or (opening and prompt.endswith(opening)) else f"{prompt}\n"


def renaming_ladder(task: Task, regions: Sequence[Region], seed: int) -> Ladder:
    """Prompt and reference are renamed together, so that the reference stays a right answer."""
    in_prompt, in_reference = _variables(task, regions)
    avoiding = task.prompt + task.reference + (task.tests or "")
    names = new_names(in_prompt.keys() | in_reference.keys(), avoiding, seed)
    # Each level takes its share of both kinds, so that the prompt changes from the first.
    visible = {name: new for name, new in names.items() if name in in_prompt}
    hidden = {name: new for name, new in names.items() if name not in in_prompt}
    last = regions[-1]

    def variant(level: int) -> Variant:
        shown, unshown = at_level(visible, level), at_level(hidden, level)
        code = task.prompt[last.start : last.end] if last.is_continued else ""
        opening = renamed(code, in_prompt, shown, last.start)
        return Variant(
            after(renamed(task.prompt, in_prompt, shown), task.reference, opening),
            renamed(task.reference, in_reference, shown | unshown),
            renamed(task.reference, in_reference, shown),
            opening,
        )

    if not names:
        return Ladder(task, "renaming", [variant(0)], ["It has no name that is safe to change."])
    return Ladder(task, "renaming", [variant(level) for level in range(LEVELS + 1)])


def _variables(task: Task, regions: Sequence[Region]) -> tuple[Variables, Variables]:
    """In the prompt and in the reference. A name that must stay in one copy stays in all."""
    language = regions[-1].snippet.language
    answer = Snippet(language, task.reference if task.answers_in_code else "")
    callers = [answer, Snippet(language, task.tests or ""), *(r.snippet for r in regions)]
    in_prompt: Variables = {}
    in_reference: Variables = {}
    staying: set[str] = set()
    for region in regions:
        found, size = local_variables(region.snippet, callers), region.end - region.start
        staying |= _names_in(region.snippet) - found.keys()
        for name, (start, end) in _with_mentions(region.snippet, found):
            side, shift = (in_prompt, region.start) if start < size else (in_reference, -size)
            side.setdefault(name, []).append((start + shift, end + shift))
            staying |= {name} if start < size < end else set()  # the prompt ends within it
    if task.is_solved_by_code and not regions[-1].is_continued:
        in_reference = local_variables(answer, callers) if is_whole_function(task) else {}
        staying |= _names_in(answer) - in_reference.keys()
    prompt_side, reference_side = (
        {name: spans for name, spans in side.items() if name not in staying}
        for side in (in_prompt, in_reference)
    )
    return prompt_side, reference_side


def _names_in(snippet: Snippet) -> set[str]:
    return {lexeme.text for lexeme in lexemes(parse_snippet(snippet)) if lexeme.kind is Kind.NAME}


def _with_mentions(
    snippet: Snippet, variables: Mapping[str, list[Span]]
) -> Iterator[tuple[str, Span]]:
    """Comments and docstrings follow, where a word there can only be the variable."""
    yield from ((name, span) for name, spans in variables.items() for span in spans)
    for lexeme in lexemes(parse_snippet(snippet)):
        parent = lexeme.node.parent
        is_docstring = (
            lexeme.kind is Kind.STRING and parent and parent.type == "expression_statement"
        )
        if lexeme.kind is not Kind.COMMENT and not (
            is_docstring and not lexeme.text.startswith("f")
        ):
            continue
        for word in re.finditer(
            r"(?<![\w.'\"\\])(\w+)(?![\w'\"-]|\.\w\.)(?=(`|\[| ?=))?", lexeme.text
        ):
            is_english = re.fullmatch(r"[aAI]|[A-Za-z][a-z]+", word[1])
            if word[1] in variables and (word[2] or not is_english):
                yield word[1], (lexeme.start + word.start(), lexeme.start + word.end())
