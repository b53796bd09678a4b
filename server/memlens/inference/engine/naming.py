"""Having a model name the variables of texts in which they are blank, and scoring the result.

A text is read up to a variable's first use. There a small beam search finds the name that makes
itself and the token after it likeliest. That name fills every use, and the reading goes on. Each
text keeps its keys and values, so it is read once in all, and many texts share each pass.
"""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, count

import torch
from torch import Tensor, nn
from transformers.integrations.sdpa_attention import repeat_kv

from memlens.base.sequences import common_prefix
from memlens.inference.engine.network import Network
from memlens.inference.engine.packing import Layers, Segment, packed_states
from memlens.inference.engine.statistics import COLUMNS, reduce_states
from memlens.inference.engine.tokens import Encoded, Vocabulary
from memlens.inference.messages import Blanks

_BEAM = 4  # names that are followed at once
_CANDIDATES = 32  # first tokens that are looked at, of which many are keywords or taken
_MAX_NATS_BEHIND = 4.0  # a beginning that is less likely than the best by more is dropped
_MAX_NAME_TOKENS = 5
_SPARE_TOKENS = 64  # of room for keys and values, so that it seldom has to grow
_STAND_IN = "x"  # for a variable that has no name yet, so that the text can be tokenized
_NAME, _REST_OF_A_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*"), re.compile(r"[A-Za-z0-9_]+")


@dataclass
class _Step(Segment):
    """Tokens that follow the `start` ones in a text's `past`, which they overwrite from there on.

    They form one or more branches, which do not see each other. Each one's last token is asked what
    comes next. `targets` are the tokens that follow each of the first ones, to be scored.
    """

    branches: list[int] = field(default_factory=list)  # their lengths
    targets: list[int] = field(default_factory=list)
    _mask: Tensor | None = None

    @property
    def positions(self) -> list[int]:
        return [self.start + n for length in self.branches for n in range(length)]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        if self._layer == len(self.past):
            self.past.append((key[:, :, :0], value[:, :, :0]))
        stop = self.start + len(self.ids)
        keys, values = (_with_room(room, self.start, stop) for room in self.past[self._layer])
        keys[:, :, self.start : stop], values[:, :, self.start : stop] = key, value
        self.past[self._layer] = keys, values
        self._layer += 1
        if self._mask is None:
            self._mask = query.new_full((1, 1, len(self.ids), stop), -torch.inf)
            self._mask[..., : self.start] = 0
            for first, size in zip(accumulate([0, *self.branches]), self.branches, strict=False):
                own = self._mask[0, 0, first : first + size, self.start + first :][:, :size]
                own.triu_(1)
        groups = query.shape[1] // key.shape[1]
        keys, values = (repeat_kv(room[:, :, :stop], groups) for room in (keys, values))
        attend = nn.functional.scaled_dot_product_attention
        return attend(query, keys, values, self._mask, scale=scale).transpose(1, 2)


def _with_room(room: Tensor, used: int, needed: int) -> Tensor:
    if needed <= room.shape[2]:
        return room
    return nn.functional.pad(room[:, :, :used], (0, 0, 0, needed + _SPARE_TOKENS - used))


@dataclass(frozen=True)
class Named:
    """A text whose blanks are filled, and the statistics of its tokens."""

    names: list[str]
    encoded: Encoded
    statistics: Tensor


# It is sent the statistics of a step's targets, and the log-probabilities after each branch.
_Work = Generator[_Step, tuple[Tensor, Tensor], Named | None]


class Namer:
    """For a model whose texts can share a row."""

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        self._network, self._vocabulary = network, vocabulary
        self._barred: Callable[[str | None], Tensor] = cache(self._find_barred)

    def name(self, texts: Sequence[Blanks], room: int) -> list[Named | None]:
        """Give None for a text that is too long. About `room` tokens are held at once."""
        sizes = [len(self._encode(text, [])[0].ids) + _SPARE_TOKENS for text in texts]
        # Those with the most variables go first, so that the last passes are still shared.
        waiting = sorted(range(len(texts)), key=lambda n: len(set(texts[n].variables)))
        results: dict[int, Named | None] = {}
        going: dict[int, tuple[_Work, _Step]] = {}

        def advance(number: int, work: _Work, answer: tuple[Tensor, Tensor] | None) -> None:
            try:
                going[number] = work, work.send(answer) if answer else next(work)
            except StopIteration as end:
                results[number] = end.value
                going.pop(number, None)

        while waiting or going:
            while waiting and (not going or sum(sizes[n] for n in (*going, waiting[-1])) <= room):
                number = waiting.pop()
                advance(number, self._fill(texts[number]), None)
            batch = [*going.items()]
            answers = self._run([step for _, (_, step) in batch]) if batch else []
            for (number, (work, _)), answer in zip(batch, answers, strict=True):
                advance(number, work, answer)
        return [results[number] for number in range(len(texts))]

    def _run(self, steps: list[_Step]) -> list[tuple[Tensor, Tensor]]:
        network = self._network
        assert network.head
        states = packed_states(network, steps)
        scored = torch.cat([own[: len(s.targets)] for own, s in zip(states, steps, strict=True)])
        targets = [target for step in steps for target in step.targets]
        statistics = reduce_states(network, scored, targets) if targets else torch.empty(0, COLUMNS)
        ends = (network.tensor(step.branches).cumsum(0) - 1 for step in steps)
        last = torch.cat([own[places] for own, places in zip(states, ends, strict=True)])
        padded = nn.functional.pad(last, (0, 0, 0, network.spare_rows(len(last))))
        log_probs = network.head(padded)[: len(last)].log_softmax(dim=1).cpu()
        return [
            *zip(
                torch.split(statistics, [len(step.targets) for step in steps]),
                torch.split(log_probs, [len(step.branches) for step in steps]),
                strict=True,
            )
        ]

    def _fill(self, text: Blanks) -> _Work:
        names: list[str] = []
        past: Layers = []
        read: list[int] = []  # the tokens whose keys and values are in `past`
        statistics = torch.empty(0, COLUMNS)
        while True:
            encoded, filled, place = self._encode(text, names)
            if len(encoded.ids) + _BEAM * _MAX_NAME_TOKENS > self._network.reach:
                return None
            # The token in which the name begins may hold a space before it too.
            token = next(
                (n for n, end in enumerate(encoded.ends) if end > place), len(encoded.ends)
            )
            ids = encoded.ids[: token + 1]
            # The state before the first new token predicts it, so that one is read again.
            start = max(common_prefix(read, ids) - 1, 0)
            step = _Step(
                ids[start:], start, past, branches=[len(ids) - start], targets=ids[start + 1 :]
            )
            new, (log_probs,) = yield step
            read, statistics = ids, torch.cat([statistics[:start], new])
            if token == len(encoded.ends):
                return Named(names, encoded, statistics)
            lead, following = (
                filled[encoded.starts[token] : place],
                encoded.ids[token + 2 : token + 3],
            )
            taken = {*text.keywords, *text.taken, *names}
            name = yield from self._search(log_probs, lead, following, taken, text, past, len(read))
            names.append(name or next(n for k in count(1) if (n := f"v{k}") not in taken))

    def _search(
        self,
        first: Tensor,
        lead: str,
        following: list[int],
        taken: set[str],
        text: Blanks,
        past: Layers,
        start: int,
    ) -> Generator[_Step, tuple[Tensor, Tensor], str | None]:
        """Find the likeliest name that is not taken. `lead` is what its first token begins with."""
        spell = self._vocabulary.spellings
        starts = [
            (log_prob, [token], spell[token][len(lead) :])
            for log_prob, token in self._likeliest(first, lead, _CANDIDATES)
            if spell[token][len(lead) :] not in text.keywords or spell[token].endswith("_")
        ]
        # A name that is taken may still begin a longer one.
        beam = [one for one in starts if one[2] not in taken][:_BEAM]
        floor = beam[0][0] - _MAX_NATS_BEHIND if beam else -torch.inf
        beam = [
            one for one in (*beam, *[s for s in starts if s[2] in taken][:1]) if one[0] >= floor
        ]
        best, best_log_prob = None, -torch.inf
        while beam:
            ids = [token for _, tokens, _ in beam for token in tokens]
            _, rows = yield _Step(ids, start, past, branches=[len(tokens) for _, tokens, _ in beam])
            longer = []
            for (log_prob, tokens, name), row in zip(beam, rows, strict=True):
                whole = log_prob + float(row[following].sum())
                if name not in taken and whole > best_log_prob:
                    best, best_log_prob = name, whole
                if len(tokens) < _MAX_NAME_TOKENS:
                    for more, token in self._likeliest(row, None, _BEAM):
                        longer.append((log_prob + more, [*tokens, token], name + spell[token]))
            longer.sort(reverse=True)
            floor = max(best_log_prob, longer[0][0] - _MAX_NATS_BEHIND) if longer else 0
            beam = [one for one in longer[:_BEAM] if one[0] > floor]
        return best

    def _likeliest(
        self, log_probs: Tensor, lead: str | None, count: int
    ) -> list[tuple[float, int]]:
        barred = self._barred(lead)
        best = (
            log_probs[: len(barred)].masked_fill(barred, -torch.inf).topk(min(count, len(barred)))
        )
        pairs = zip(best.values.tolist(), best.indices.tolist(), strict=True)
        return [(log_prob, token) for log_prob, token in pairs if log_prob > -torch.inf]

    def _find_barred(self, lead: str | None) -> Tensor:
        """Mark the tokens that cannot begin a name after `lead`, or with None, go on with one."""
        spellings = self._vocabulary.spellings
        if lead is None:
            return torch.tensor([not _REST_OF_A_NAME.fullmatch(one) for one in spellings])
        return torch.tensor(
            [not (s.startswith(lead) and _NAME.fullmatch(s, len(lead))) for s in spellings]
        )

    def _encode(self, text: Blanks, names: list[str]) -> tuple[Encoded, str, int]:
        """Fill a text, and give where the first variable with no name stands, or else its end."""
        filled, place = text.pieces[0], None
        for variable, piece in zip(text.variables, text.pieces[1:], strict=True):
            if variable >= len(names) and place is None:
                place = len(filled)
            filled += (names[variable] if variable < len(names) else _STAND_IN) + piece
        return self._vocabulary.encode(filled), filled, len(filled) if place is None else place
