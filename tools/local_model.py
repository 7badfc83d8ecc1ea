"""A FLAN-T5 model on the CPU: it writes a line of text or weighs a list of options."""

import os
import re
import tempfile
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import ctranslate2
import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MEMO_SIZE = 50_000


@dataclass(frozen=True)
class LocalModel:
    """Every answer is deterministic, and so memoised; sampling is left to the caller."""

    name: str
    tokenizer: Tokenizer
    engine: ctranslate2.Translator

    def count(self, text: str) -> int:
        return len(self.tokenizer.encode(text).ids)

    @lru_cache(MEMO_SIZE)  # noqa: B019  (the model lives as long as the process)
    def weigh(self, prompt: str, options: tuple[str, ...]) -> tuple[float, ...]:
        """The log-likelihood of each option as the answer, up to a constant."""
        encoded = [self.tokenizer.encode(option) for option in options]
        firsts = [option.ids[0] for option in encoded]
        if len(set(firsts)) == len(options):
            # The first token settles the choice, so one pass serves all the options.
            _, logits = self._decode(prompt, limit=1)
            return tuple(logits[firsts].tolist())
        sources = [self.tokenizer.encode(prompt).tokens] * len(options)
        targets = [option.tokens[:-1] for option in encoded]
        scored = self.engine.score_batch(sources, targets, max_input_length=0)
        return tuple(sum(option.log_probs) for option in scored)

    @lru_cache(MEMO_SIZE)  # noqa: B019
    def write(self, prompt: str, opening: str, limit: int) -> str:
        """Greedy text whose first token is the likeliest that matches the pattern `opening`."""
        ids, logits = self._decode(prompt, limit)
        allowed = _matching(self.tokenizer, opening)
        first = allowed[int(logits[allowed].argmax())]
        if ids[:1] != [first]:
            ids, _ = self._decode(prompt, limit, [self.tokenizer.id_to_token(first)])
        return str(self.tokenizer.decode(ids)).strip()

    def _decode(
        self, prompt: str, limit: int, prefix: list[str] | None = None
    ) -> tuple[list[int], np.ndarray]:
        """The greedy tokens, and the logits of the first step."""
        [result] = self.engine.translate_batch(
            [self.tokenizer.encode(prompt).tokens],
            [prefix] if prefix else None,
            beam_size=1,
            max_input_length=0,  # the default would cut a long prompt without saying so
            max_decoding_length=limit,
            no_repeat_ngram_size=4,
            return_logits_vocab=True,
        )
        ids = [self.tokenizer.token_to_id(token) for token in result.hypotheses[0]]
        return ids, np.array(result.logits[0][0])


@cache
def _matching(tokenizer: Tokenizer, pattern: str) -> list[int]:
    texts = ((i, tokenizer.decode([i])) for i in range(tokenizer.get_vocab_size()))
    return [i for i, text in texts if text and re.match(pattern, text)]


def load(name: str, folder: Path) -> LocalModel:
    """Download the model and keep an 8-bit copy, which runs about twice as fast, in `folder`."""
    converted = folder / name.replace("/", "--")
    if not converted.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = Path(scratch, "model")
            converter = ctranslate2.converters.TransformersConverter(name)
            converter.convert(str(partial), quantization="int8")
            partial.rename(converted)
    # One request a core is faster than several cores a request, most of all on a busy machine.
    workers = os.cpu_count() or 1
    engine = ctranslate2.Translator(str(converted), inter_threads=workers, intra_threads=1)
    return LocalModel(name, Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")), engine)
