"""Other ideas for the default score, one change at a time, on the tuning half and the fine-tune."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean, pstdev

import numpy as np
from msgspec import structs
from sklearn.metrics import roc_auc_score

from benchmarks import exposure
from benchmarks.disguises import reindented, with_other_names
from benchmarks.frozen import Labelled, draw_copied, draw_unseen, verified
from benchmarks.rates import Trial, table
from benchmarks.same_age import draw_same_age
from benchmarks.scoring import FPR, SAME_AGE_CHARACTERS, default_models
from memlens.base.progress import Progress
from memlens.cli import options
from memlens.config.settings import Settings
from memlens.detectors.membership.calibration import Observation, threshold
from memlens.detectors.membership.methods import DEFAULT, METHODS, MIN_NOVEL_TOKENS, Reading
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.scores import log_loss_ratio, log_pooled_ratio
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.source.decoding import read_source
from memlens.syntax.masks.novelty import novelty_mask

Lead = Callable[[Reading], float]

_SPAN = 32
_SECOND_STAGE, _SECOND_STAGE_CHARACTERS, _CONTEXT_CHARACTERS = 0.05, 500, 300


def _weighted(reading: Reading, weights: Sequence[float]) -> float:
    weights = [weight + 1e-9 for weight in weights]
    pooled = fmean([token.pooled_log_prob for token in reading.tokens], weights)
    return math.log(pooled / fmean([token.log_prob for token in reading.tokens], weights))


def _under(name: str) -> Lead:
    method = METHODS[name]
    return lambda r: _weighted(r, [token.reason.weight for token in method.weigh(r).tokens])


def _with_punctuation(reading: Reading) -> float:
    """The mask sees a letter in every token but white space."""
    mask = novelty_mask([t.text if t.text.isspace() else f"x{t.text}" for t in reading.tokens])
    return _weighted(reading, [reason.weight for reason in mask])


def _only(reference: int) -> Lead:
    return lambda r: log_pooled_ratio(
        [
            structs.replace(t, reference_log_probs=(t.reference_log_probs[reference],))
            for t in r.tokens
        ]
    )


def _best_span(reading: Reading) -> float:
    novel = [token for token in reading.tokens if token.reason.weight]
    starts = range(0, max(len(novel) - _SPAN, 0) + 1, 4)
    return max(log_pooled_ratio(novel[start : start + _SPAN]) for start in starts)


def steadiness(reading: Reading) -> float:
    advantages = [token.advantage for token in reading.tokens if token.reason.weight]
    return fmean(advantages) / pstdev(advantages)


def _leads(unseen: Sequence[Reading]) -> dict[str, Lead]:
    counts = Counter(word for r in unseen for word in {token.text.strip() for token in r.tokens})

    def by_rarity(reading: Reading) -> float:
        rarity = [
            math.log((len(unseen) + 2) / (counts[t.text.strip()] + 1)) for t in reading.tokens
        ]
        return _weighted(
            reading, [r * t.reason.weight for r, t in zip(rarity, reading.tokens, strict=True)]
        )

    return {
        "None": DEFAULT.score,
        "Only the first reference": _only(0),
        "Only the second reference": _only(-1),
        "The mean of the references' ratios": lambda reading: log_loss_ratio(reading.tokens),
        "Punctuation counted too": _with_punctuation,
        "Every token": _under("loss"),
        "SynPrune's weights": _under("synprune"),
        "SERSEM's weights": _under("sersem"),
        "Weights by rarity": by_rarity,
        f"The best span of {_SPAN} tokens": _best_span,
        "Mean advantage over its deviation": steadiness,
    }


def _trial(
    items: Sequence[Labelled], scores: Iterable[float], component: str
) -> tuple[Trial, dict[str, list[Observation]]]:
    """Under the default's component, scores are standardized by language."""
    groups = defaultdict(list)
    for item, score in zip(items, scores, strict=True):
        language, project = item.specimen.function.language.name, item.specimen.project
        groups[item.group].append(Observation(project, language, 0, {component: score}))
    return Trial(groups["unseen"], component, FPR), groups


def _flagged(
    items: Sequence[Labelled], scores: Iterable[float], component: str, *names: str
) -> list[str]:
    trial, groups = _trial(items, scores, component)
    return [f"{trial.detection(groups[name]).value:.1%}" for name in names]


def _first_stage(
    items: Sequence[Labelled], readings: Sequence[Reading], tuned: dict[int, list[Reading]]
) -> Iterator[list[str]]:
    def cells(scores: Iterable[float]) -> list[str]:
        by_language = _flagged(items, scores, DEFAULT.component, "tuning", "same age")
        return [*_flagged(items, scores, "plain", "tuning"), *by_language]

    is_unseen = np.array([item.group == "unseen" for item in items])
    for name, lead in _leads([r for r, u in zip(readings, is_unseen, strict=True) if u]).items():
        held_out, once, often = (np.array(list(map(lead, tuned[times]))) for times in (0, 1, 4))
        auroc = roc_auc_score([0] * len(held_out) + [1] * len(once), [*held_out, *once])
        found = np.mean(often > threshold(sorted(held_out), FPR))
        yield [name, *cells(list(map(lead, readings))), f"{auroc:.3f}", f"{found:.0%}"]
    ours, sizes = np.array(list(map(DEFAULT.score, readings))), np.log([r.novel for r in readings])
    ours -= np.polyval(np.polyfit(sizes[is_unseen], ours[is_unseen], 1), sizes)
    ours /= np.exp(np.polyval(np.polyfit(sizes[is_unseen], np.log(abs(ours[is_unseen])), 1), sizes))
    yield ["Standardized by length", *cells(ours), "", ""]


def _second_stage(
    scorer: MembershipScorer,
    items: Sequence[Labelled],
    readings: Sequence[Reading],
    progress: Progress,
) -> Iterator[list[str]]:
    """Short functions in the top few percent are read again, and all others stay unflagged."""
    calibration = _trial(items, list(map(DEFAULT.score, readings)), DEFAULT.component)[
        0
    ].calibration

    def shown(item: Labelled, reading: Reading) -> float:
        spread = calibration.standardizers.find(
            reading.snippet.language.name, item.specimen.project
        )
        return spread.standardize(DEFAULT.score(reading))

    pairs = ((i, r) for i, r in zip(items, readings, strict=True) if i.group != "same age")
    short = [(i, r) for i, r in pairs if len(r.snippet.text) <= _SECOND_STAGE_CHARACTERS]
    top = [(i, r) for i, r in short if calibration.p_value(shown(i, r)) <= _SECOND_STAGE]
    rest = [i for i, r in short if calibration.p_value(shown(i, r)) > _SECOND_STAGE]
    first, snippets = np.array([shown(*both) for both in top]), [r.snippet for _, r in top]

    def again(others: Iterator[Reading]) -> np.ndarray:
        return np.array([shown(item, r) for (item, _), r in zip(top, others, strict=True)])

    contexts = [_context(item.specimen) for item, _ in top]
    longer = [replace(s, text=c + s.text) for c, s in zip(contexts, snippets, strict=True)]
    in_file = again(
        replace(r, tokens=[token for token in r.tokens if token.end > len(context)])
        for context, r in zip(contexts, scorer.read(longer, progress=progress), strict=True)
    )
    indented, renamed = (
        again(scorer.read(list(map(disguise, snippets)), progress=progress))
        for disguise in (reindented, with_other_names)
    )
    for name, scores in {
        "None": first,
        "Plus the drop after renaming locals": 2 * first - renamed,
        "The mean with the renamed function's": (first + renamed) / 2,
        "The higher of two indentations": np.maximum(first, indented),
        "The mean of two indentations": (first + indented) / 2,
        f"After the file's preceding {_CONTEXT_CHARACTERS} characters": in_file,
        "The mean with that": (first + in_file) / 2,
    }.items():
        every = [*(item for item, _ in top), *rest]
        yield [name, *_flagged(every, [*scores, *[-math.inf] * len(rest)], "plain", "tuning")]


def _context(specimen: Specimen) -> str:
    start = specimen.function.start
    return read_source(specimen.path)[max(start - _CONTEXT_CHARACTERS, 0) : start]


def _fine_tune(unseen: Sequence[Specimen]) -> dict[int, list[Reading]]:
    tuned = exposure.fine_tune(unseen)
    settings = Settings(str(tuned.folder), (exposure.BASE,))
    with options.running(settings, {}) as (tracer, progress):
        scorer = MembershipScorer(tracer)
        return {
            times: list(scorer.read([s.function.snippet for s in group], progress=progress))
            for times, group in {0: tuned.held_out, **tuned.seen}.items()
        }


def main() -> None:
    drawn = [item for item in verified(draw_unseen() + draw_copied()) if item.group != "test"]
    tuned = _fine_tune([item.specimen for item in drawn if item.group == "unseen"])
    drawn += [Labelled("same age", specimen) for specimen in draw_same_age(SAME_AGE_CHARACTERS)]
    with default_models() as (scorer, progress):
        read = scorer.read([item.specimen.function.snippet for item in drawn], progress=progress)
        kept = [both for both in zip(drawn, read, strict=True) if both[1].novel >= MIN_NOVEL_TOKENS]
        items, readings = [item for item, _ in kept], [reading for _, reading in kept]
        columns = ["as it is", "by language", "same age", "seen once, AUROC", "seen 4 times"]
        print(table(["change", *columns], _first_stage(items, readings, tuned)), flush=True)
        print(table(["second stage", "found"], _second_stage(scorer, items, readings, progress)))


if __name__ == "__main__":
    main()
