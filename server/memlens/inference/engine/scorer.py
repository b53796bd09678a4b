"""One loaded model, turning texts into traces and prompts into continuations."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor

from memlens.inference.engine import checks
from memlens.inference.engine.activations import pool_states
from memlens.inference.engine.decoder import Decoder
from memlens.inference.engine.memory import BatchLimit
from memlens.inference.engine.naming import Namer
from memlens.inference.engine.network import Network
from memlens.inference.engine.openings import Openings
from memlens.inference.engine.packing import padded_states
from memlens.inference.engine.precision import require_finite
from memlens.inference.engine.prefixes import Prefixes
from memlens.inference.engine.probe_text import CENTRING_TEXT, CHECKING_TEXT
from memlens.inference.engine.statistics import COLUMNS, reduce_states
from memlens.inference.engine.tokens import Encoded, Vocabulary, Window, windows
from memlens.inference.messages import Blanks, Prompt, Written
from memlens.inference.trace import Encoding, Trace

_READING_TOKENS = {"cpu": 1_024, "mps": 4_096, "cuda": 16_384}
# Of prompts and answers together, which bounds the key-value cache.
_WRITING_TOKENS = {"cpu": 5_000, "mps": 10_000, "cuda": 32_000}
_NAMING_TOKENS = {"cpu": 3_000, "mps": 10_000, "cuda": 32_000}
_WORKING_VECTORS = 24  # of the hidden size, that a layer holds at once for each token
_OPENINGS_SHARE = 0.7  # of the room for edits, which holds about a CPU's request of openings

_Job = tuple[list[int], Window]  # a window's ids, and where it lies


class Scorer:
    def __init__(
        self,
        folder: str,
        adapter: str | None,
        tokenizer_folder: str,
        device: str,
        stored_dtype: torch.dtype,
        modes: list[str],
    ) -> None:
        """Use the fastest of `modes` that keeps log-probabilities within the limit, else fp32."""
        self._vocabularies, self._folders = cache(Vocabulary), (folder, tokenizer_folder)
        self._vocabulary = self._vocabulary_for(adapter=True)
        self.network = network = Network(folder, adapter, device, stored_dtype, mixed=bool(modes))
        checking, centring = (
            self._vocabulary.encode(text).ids[: network.context]
            for text in (CHECKING_TEXT, CENTRING_TEXT)
        )
        with torch.inference_mode():
            self.mode = checks.choose_mode(network, modes, checking, centring)
            self.packs, self.resumes = checks.shortcuts(network, checking)
            self.token_bytes = checks.token_bytes(network, resumes=self.resumes)
        self.prefixes, self.openings = Prefixes(network), Openings(network)
        working = 4 * network.width * _WORKING_VECTORS
        self._reading = BatchLimit(device, _READING_TOKENS[device], working)
        self._writing = BatchLimit(device, _WRITING_TOKENS[device], working + self.token_bytes)
        self._namer = Namer(network, self._vocabulary)
        self._naming = BatchLimit(device, _NAMING_TOKENS[device], working + self.token_bytes)

    @torch.inference_mode()
    def trace(
        self,
        texts: list[str],
        *,
        adapter: bool = True,
        is_edit: bool = False,
        are_openings: bool = False,
        encoding: Encoding = "own",
    ) -> list[Trace]:
        """An edit is read from where it parts from an earlier one, and is kept for the next.

        Any other text is read from where it parts from one of the latest openings.
        """
        if is_edit or are_openings:
            self.openings.clear(int(_OPENINGS_SHARE * self.prefixes.budget / self.token_bytes))
        self.network.use_adapter(adapter)
        vocabulary = self._vocabulary_for(adapter, rebuilt=encoding == "rebuilt")
        encoded = [*map(vocabulary.encode_bare if encoding == "bare" else vocabulary.encode, texts)]
        jobs = [
            [(item.ids[w.start : w.stop], w) for w in windows(len(item.ids), self.network.context)]
            for item in encoded
        ]
        flat = [job for own in jobs for job in own]
        parts = iter(
            self._reading.run(
                lambda tokens: self._score(flat, tokens, adapter, is_edit, are_openings), self._free
            )
        )
        return [
            self._trace(item, torch.cat([torch.empty(0, COLUMNS), *(next(parts) for _ in own)]))
            for item, own in zip(encoded, jobs, strict=True)
        ]

    @torch.inference_mode()
    def name(
        self, texts: list[Blanks], *, adapter: bool = True
    ) -> list[tuple[list[str], Trace] | None]:
        if not self.packs or self._vocabulary_for(adapter) is not self._vocabulary:
            return [None] * len(texts)
        self.network.use_adapter(adapter)
        self.openings.clear()
        named = self._naming.run(lambda tokens: self._namer.name(texts, tokens), self._free)
        return [(n.names, self._trace(n.encoded, n.statistics)) if n else None for n in named]

    def _trace(self, text: Encoded, statistics: Tensor) -> Trace:
        log_probs, means, spreads, top_ids, top_log_probs = require_finite(statistics).T.tolist()
        tops = self._vocabulary.spell([int(top) for top in top_ids])
        return Trace(text.starts, text.ends, log_probs, means, spreads, tops, top_log_probs)

    def render(
        self, chats: list[list[dict[str, Any]]], tools: list[list[dict[str, Any]]]
    ) -> list[str | None]:
        return [self._vocabulary.render(*pair) for pair in zip(chats, tools, strict=True)]

    @torch.inference_mode()
    def write(self, prompts: list[Prompt], *, adapter: bool = True) -> list[Written]:
        self.network.use_adapter(adapter)
        decoder = Decoder(self.network, self._vocabulary_for(adapter), can_undo=self.resumes)
        return self._writing.run(lambda tokens: decoder.write(prompts, tokens), self._free)

    @torch.inference_mode()
    def pool(self, text: str, weights: list[float], *, adapter: bool = True) -> Tensor:
        network, encoded = self.network, self._vocabulary_for(adapter).encode(text)
        network.use_adapter(adapter)
        body = network.module.base_model
        return require_finite(pool_states(body, encoded, weights, network.context, network.device))

    def _vocabulary_for(self, adapter: bool, *, rebuilt: bool = False) -> Vocabulary:
        """With the adapter off, results are cached as the base's, so they take its tokenizer."""
        base, tuned = self._folders
        return self._vocabularies(tuned if adapter else base, rebuilt=rebuilt)

    def _free(self) -> None:
        self.prefixes.clear()
        self.openings.clear()

    def _score(
        self, jobs: list[_Job], tokens: int, adapter: bool, is_edit: bool, keep: bool
    ) -> list[Tensor]:
        """For each window, statistics of shape (scored tokens, COLUMNS)."""
        network = self.network
        if self.resumes and (is_edit or network.head is None):
            prefixes = self.prefixes if is_edit else Prefixes(network, budget=0)
            return [prefixes.score(ids, w.lead_in, tokens, adapter=adapter) for ids, w in jobs]
        found: dict[int, Tensor] = {}
        for batch in self._batches([len(ids) - 1 for ids, _ in jobs], tokens):
            texts = [(jobs[n][0], jobs[n][1].lead_in) for n in batch]
            if self._can_pack(len(texts[-1][0]) - 1):
                statistics = self.openings.score(texts, adapter=adapter, keep=keep)
            else:
                statistics = self._score_padded(texts)
            found.update(zip(batch, statistics, strict=True))
        return [found[n] for n in range(len(jobs))]

    def _score_padded(self, texts: list[tuple[list[int], int]]) -> list[Tensor]:
        # The last token predicts nothing.
        states = padded_states(self.network, [ids[:-1] for ids, _ in texts])
        rows = [own[lead_in - 1 :] for own, (_, lead_in) in zip(states, texts, strict=True)]
        targets = [token for ids, lead_in in texts for token in ids[lead_in:]]
        statistics = reduce_states(self.network, torch.cat(rows), targets)
        return [*torch.split(statistics, [*map(len, rows)])]

    def _can_pack(self, length: int) -> bool:
        return self.packs and length <= self.network.reach

    def _batches(self, lengths: list[int], tokens: int) -> Iterator[list[int]]:
        """Places in `lengths`, shortest first."""
        batch: list[int] = []
        packed = 0
        for n in sorted(range(len(lengths)), key=lengths.__getitem__):
            packed += lengths[n]
            size = packed if self._can_pack(lengths[n]) else lengths[n] * (len(batch) + 1)
            if batch and (size > tokens or self.network.head is None):
                yield batch
                batch, packed = [], lengths[n]
            batch.append(n)
        if batch:
            yield batch
