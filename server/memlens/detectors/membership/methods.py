"""The table of membership methods. Each is a mask, and a score of the tokens under it."""

import random
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from msgspec import structs

from memlens.detectors.membership import scores
from memlens.detectors.membership.tokens import Token
from memlens.syntax.masks.reasons import Reason, Spans
from memlens.syntax.masks.sersem import sersem_mask
from memlens.syntax.masks.synprune import GROUPS, synprune_mask
from memlens.syntax.snippets import Snippet

if TYPE_CHECKING:
    from memlens.detectors.membership.probes import Probe

Components = Mapping[str, float]

# Ordinary functions have more, so a calibration says nothing about one that has fewer.
MIN_NOVEL_TOKENS = 10
_MIN_K = 0.2
_PAC_COPIES, _PAC_SWAPS = 5, 0.3

_COUNTED = Reason(1, "counted", "this method counts every token alike")
_LOWEST = Reason(1, "lowest", f"among the {_MIN_K:.0%} of tokens that the target expects least")
_PAC_LOW = Reason(1, "lowest", f"among the least likely {scores.PAC_LOW:.0%} of tokens")
_PAC_HIGH = Reason(-1, "highest", f"among the likeliest {scores.PAC_HIGH:.0%}, which count against")
_WRONG = Reason(1, "error", "the target's first choice is wrong here, where training shows most")
_RIGHT = Reason(0, "expected", "the target's first choice, which this method passes over")
_PASSED_OVER = Reason(0, "unused", "not among the extreme tokens, which alone count in this method")


@dataclass(frozen=True)
class Reading:
    """What the models say about one function. Its tokens carry the default mask."""

    snippet: Snippet
    tokens: Sequence[Token]
    altered: Sequence[Sequence[float]] = ()  # log-probabilities of `altered_copies`, for PAC
    probed: float = 0.0  # the probe's output, for that method

    @property
    def spans(self) -> Spans:
        return [(token.start, token.end) for token in self.tokens]

    @property
    def novel(self) -> int:
        return sum(bool(token.reason.weight) for token in self.tokens)


@dataclass(frozen=True)
class Method:
    name: str
    formula: str  # completes "The score is ..."
    mask: Callable[[Reading], Sequence[Reason]] | None = field(compare=False)
    compute: Callable[[Reading], float] = field(compare=False)
    uses_z: bool = False
    is_slow: bool = False  # it needs more than the usual traces
    probe: "Probe | None" = None
    version: int = scores.SCORE_VERSION

    @property
    def component(self) -> str:
        """Its name in a calibration. A new probe has new scores, so it has a new name."""
        if self.probe:
            return f"{self.name} {self.probe.digest}"
        return {1: "ratio", 2: "pooled", 3: "tuned"}[self.version] if self.is_default else self.name

    @property
    def is_default(self) -> bool:
        return self.name == "default"

    @property
    def by_name(self) -> str:
        return "" if self.is_default else f" by {self.name}"

    def weigh(self, reading: Reading) -> Reading:
        if self.mask is None:
            return reading
        pairs = zip(reading.tokens, self.mask(reading), strict=True)
        return replace(reading, tokens=[structs.replace(token, reason=why) for token, why in pairs])

    def score(self, reading: Reading) -> float:
        return self.compute(self.weigh(reading))


def measure(reading: Reading, methods: Iterable[Method]) -> Components:
    """What a calibration stores of a function. A probe cannot vouch for what it was fitted on."""
    text = reading.snippet.text
    fair = (m for m in methods if not (m.probe and m.probe.was_fitted_on(text)))
    return {method.component: method.score(reading) for method in fair} | {"novel": reading.novel}


def altered_copies(text: str) -> list[str]:
    """PAC's neighbours of a text: its words swapped at random, seeded by the text itself."""
    generator, copies = random.Random(text), []
    pieces = re.split(r"(\S+)", text)
    places = range(1, len(pieces), 2)
    for _ in range(_PAC_COPIES):
        copy = list(pieces)
        for _ in range(scores.count_of(_PAC_SWAPS, len(places)) if len(places) > 1 else 0):
            one, other = generator.sample(places, 2)
            copy[one], copy[other] = copy[other], copy[one]
        copies.append("".join(copy))
    return copies


def _uniform(reading: Reading) -> list[Reason]:
    return [_COUNTED] * len(reading.tokens)


def _errors(reading: Reading) -> list[Reason]:
    return [_RIGHT if token.was_expected else _WRONG for token in reading.tokens]


def _extremes(values: Sequence[float], low: float, reason: Reason) -> list[Reason]:
    mask = [_PASSED_OVER] * len(values)
    order = sorted(range(len(values)), key=values.__getitem__)
    for index in order[: scores.count_of(low, len(values))]:
        mask[index] = reason
    return mask


def _least_likely(reading: Reading) -> list[Reason]:
    return _extremes([token.log_prob for token in reading.tokens], _MIN_K, _LOWEST)


def _lowest_z(reading: Reading) -> list[Reason]:
    return _extremes([token.z for token in reading.tokens], _MIN_K, _LOWEST)


def _poles(reading: Reading) -> list[Reason]:
    low = _extremes([token.log_prob for token in reading.tokens], scores.PAC_LOW, _PAC_LOW)
    high = _extremes([-token.log_prob for token in reading.tokens], scores.PAC_HIGH, _PAC_HIGH)
    return [one if one.weight else other for one, other in zip(low, high, strict=True)]


def _pac(reading: Reading) -> float:
    own = scores.polarized_distance(token.log_prob for token in reading.tokens)
    return fmean(map(scores.polarized_distance, reading.altered)) - own


def _synprune(reading: Reading, groups: Collection[str] = GROUPS) -> list[Reason]:
    return synprune_mask(reading.snippet, reading.spans, groups)


def _sersem(reading: Reading) -> list[Reason]:
    return sersem_mask(reading.snippet, reading.spans)


def _of_tokens(score: Callable[[Sequence[Token]], float]) -> Callable[[Reading], float]:
    return lambda reading: score(reading.tokens)


_RATIO = "the logarithm of the references' loss over the target's"
_ratio, _mean = _of_tokens(scores.log_loss_ratio), _of_tokens(scores.mean_log_prob)
_zlib, _mean_z = _of_tokens(scores.log_prob_per_zlib_byte), _of_tokens(scores.mean_z)

DEFAULT = Method("default", f"{_RATIO}, on novel tokens", None, _of_tokens(scores.log_pooled_ratio))
# For calibrations of score version 1, in which every other method is as it is now.
DEFAULT_V1 = replace(DEFAULT, compute=_ratio, version=1)
_STEADY = "how steadily the target leads its references, with at most a nat from any token"
FINE_TUNE_DEFAULT = Method("default", _STEADY, _uniform, _of_tokens(scores.steady_gain), version=3)
DEFAULTS = {method.version: method for method in (DEFAULT_V1, DEFAULT, FINE_TUNE_DEFAULT)}
# fmt: off
METHODS = {method.name: method for method in (
    DEFAULT,
    Method("loss", "the mean log-probability", _uniform, _mean),
    Method("zlib", "the mean log-probability over the text's size under zlib", _uniform, _zlib),
    # arXiv 2310.16789
    Method("min-k", "the mean of the lowest log-probabilities", _least_likely, _mean),
    # arXiv 2404.02936
    Method("min-k++", "the mean of the lowest Z-scores", _lowest_z, _mean_z, uses_z=True),
    Method("reference", _RATIO, _uniform, _ratio),
    # arXiv 2511.07033
    Method("synprune", "the mean log-probability of tokens that are not forced", _synprune, _mean),
    # arXiv 2604.01147, for this and the probe
    Method("sersem", "the weighted mean of the Z-scores", _sersem, _mean_z, uses_z=True),
    # arXiv 2601.12104
    Method("ez-mia", "the share of gains in the target's gains and losses against its references, "
           "where its first choice is wrong", _errors, _of_tokens(scores.gain_share)),
    # arXiv 2405.11930
    Method("pac", "how much the gap between the highest and lowest tokens grows when words are "
           "swapped", _poles, _pac, is_slow=True),
    Method("probe", "a probe's output on the plain and the weighted mean of the activations",
           _sersem, lambda reading: reading.probed, is_slow=True),
)}
# fmt: on
USUAL = [method for method in METHODS.values() if not method.is_slow]
# SynPrune with one group of conventions left unpruned.
ABLATIONS = {
    title: replace(METHODS["synprune"], mask=partial(_synprune, groups=GROUPS.keys() - {group}))
    for group, title in GROUPS.items()
}
