"""How a model reads its documents, and with which encoder."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from xxhash import xxh32_digest

from bayestream.arrays import Vectors
from bayestream.encoders import identity, load
from bayestream.model.settings import FIXED_AT_CREATION, Settings
from bayestream.store.head import Head, State
from bayestream.text.documents import Document
from bayestream.text.features import Encoder, Featuriser, Reading
from bayestream.text.parts import meant_words
from bayestream.text.words import Tokeniser

_BETWEEN_WORDS = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")


def first_state(settings: Settings) -> State:
    """Fails if the encoder cannot be used."""
    state = State.first(settings)
    if settings.encoder:
        state.encoder = identity(settings.encoder)
    return state


def _encoder(name: str, recorded: tuple[str, str], knows_parts: bool) -> Encoder:
    """It is loaded on first use. Taking an example out needs only its stored vector."""
    encoder = cache(lambda: load(name, *recorded))

    def encode(documents: Sequence[Document]) -> Vectors:
        parts = ([*(value for _, value in each.fields), each.text] for each in documents)
        read = meant_words if knows_parts else str
        return encoder().encode(["\n".join(map(read, filter(None, texts))) for texts in parts])

    return encode


@lru_cache(maxsize=256)
def _featuriser(
    fixed: tuple[Any, ...],
    rules: int,
    respelled: str | None,
    encoder: tuple[str, str],
    subject: str,
) -> Featuriser:
    settings = Settings(**dict(zip(FIXED_AT_CREATION, fixed, strict=True)))
    tokeniser = Tokeniser(
        settings.stop_words, settings.keep_case, settings.token_pattern, rules, respelled
    )
    encode = (
        _encoder(settings.encoder, encoder, tokeniser.knows_parts) if settings.encoder else None
    )
    tag = xxh32_digest(f"{encoder[1]} {rules}".encode()) if encode else b""
    words_only = settings.kind_type.words_only  # It pools the fields, so needs no subject.
    return Featuriser(tokeniser, words_only, encode, tag, "" if words_only else subject)


def featuriser_of(head: Head) -> Featuriser:
    """The same object for as long as the model reads the same way."""
    fixed, state = tuple(getattr(head.settings, name) for name in FIXED_AT_CREATION), head.state
    return _featuriser(fixed, state.word_rules, state.token_pattern, state.encoder, state.subject)


def warm_up(head: Head) -> None:
    """Load the encoder and compile the word rules now, so that no message waits for that."""
    Reading(featuriser_of(head), map(Document, ("aB a b c", "ＡéÉ’ß • ж"))).texts()


@lru_cache(maxsize=256)
def name_vectors(featuriser: Featuriser, labels: tuple[str, ...]) -> Mapping[str, bytes]:
    """What the names of these labels mean, read as words."""
    if not (featuriser.encode and labels):
        return {}
    # One at a time, so that a name's vector does not depend on the others.
    spelled = ([Document(_BETWEEN_WORDS.sub(" ", label))] for label in labels)
    return dict(zip(labels, map(bytes, map(featuriser.encode, spelled)), strict=True))
