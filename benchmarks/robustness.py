"""What becomes of a flag when code is disguised, and how often the target's own code gets one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice

from benchmarks.disguises import DISGUISES
from benchmarks.frozen import draw_copied, draw_unseen, verified
from benchmarks.rates import share, table
from benchmarks.scoring import default_models, flags
from memlens.base.progress import Progress
from memlens.detectors.membership.samples.sampling import Specimen, seeded_rank
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.inference.writing import Writer
from memlens.syntax.snippets import Snippet
from memlens.syntax.units import MIN_CHARACTERS

_LONGEST = 500  # characters, which bounds the time
_TEMPERATURES, _EACH = (0.2, 0.8), 100
# From a short signature, the target seldom finishes a function that is long enough to score.
_SIGNATURES = range(80, 201)
_PROMPTS_AT_ONCE, _MOST_TOKENS = 32, 96


def _disguised(scorer: MembershipScorer, progress: Progress) -> Iterator[list[object]]:
    """Of the flagged functions that a disguise changes. One that gets too short has escaped."""
    tuning = (i.specimen.function for i in verified(draw_copied()) if i.group == "tuning")
    snippets = [function.snippet for function in tuning if len(function.text) <= _LONGEST]
    pairs = zip(snippets, flags(scorer, snippets, progress), strict=True)
    flagged = [snippet for snippet, is_flagged in pairs if is_flagged]
    for name, disguise in DISGUISES.items():
        changed = [other for snippet in flagged if (other := disguise(snippet)) != snippet]
        scorable = [snippet for snippet in changed if len(snippet.text) >= MIN_CHARACTERS]
        kept = sum(map(bool, flags(scorer, scorable, progress)))
        yield [
            name,
            f"{len(changed)} of {len(flagged)}",
            len(changed) - len(scorable),
            share(kept, len(changed)),
        ]


def _written(
    scorer: MembershipScorer,
    specimens: Sequence[Specimen],
    temperature: float,
    seed: int,
    progress: Progress,
) -> Iterator[Snippet]:
    """From unseen signatures: each function that the target finishes, if it is long enough."""
    found = (subject_of(specimen.function, "") for specimen in specimens)
    subjects = (s for s in found if isinstance(s, Subject) and len(s.signature) in _SIGNATURES)
    while batch := list(islice(subjects, _PROMPTS_AT_ONCE)):
        prompts = [
            replace(
                s.prompt(with_context=False), limit=_MOST_TOKENS, temperature=temperature, seed=n
            )
            for n, s in enumerate(batch, start=seed * _PROMPTS_AT_ONCE)
        ]
        answers = Writer(scorer.tracer).write(scorer.models.target, prompts, progress)
        for subject, answer in zip(batch, answers, strict=True):
            if code := subject.version(answer.text, answer.is_cut):
                function = subject.function
                text = function.text[: function.signature_span[0]] + code.text
                if len(text) >= MIN_CHARACTERS:
                    yield replace(function.snippet, text=text)


def _own(scorer: MembershipScorer, progress: Progress) -> Iterator[list[object]]:
    unseen = [item.specimen for item in verified(draw_unseen())]
    unseen.sort(key=lambda specimen: seeded_rank(f"signature {specimen.function.text}"))
    total = 0
    for temperature in _TEMPERATURES:
        rounds = (_written(scorer, unseen, temperature, seed, progress) for seed in count())
        written = chain.from_iterable(rounds)  # the signatures may run out
        judged = (flags(scorer, [snippet], progress)[0] for snippet in written)
        scored = list(islice((flag for flag in judged if flag is not None), _EACH))
        total += sum(scored)
        yield [temperature, len(scored), share(sum(scored), len(scored))]
    yield ["Both", _EACH * len(_TEMPERATURES), share(total, _EACH * len(_TEMPERATURES))]


def main() -> None:
    with default_models() as (scorer, progress):
        columns = [
            "disguise",
            "flagged functions that it changes",
            "now too short",
            "still flagged",
        ]
        print(table(columns, _disguised(scorer, progress)), flush=True)
        print(table(["temperature", "functions", "flagged"], _own(scorer, progress)))


if __name__ == "__main__":
    main()
