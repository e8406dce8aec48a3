"""How a model reads its documents, and with which encoder."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any
from weakref import WeakSet

from xxhash import xxh32_digest

from bayestream.caching import remembered
from bayestream.encoders import identity, load
from bayestream.model.settings import FIXED_AT_CREATION, Settings
from bayestream.store.head import Head, State
from bayestream.text.documents import Document
from bayestream.text.feature_keys import ASIDES, TOKENS
from bayestream.text.features import Featuriser, Reading
from bayestream.text.meanings import Encoding
from bayestream.text.words import SPLITTING_RULES, Tokeniser

_BETWEEN_WORDS = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")
_FEATURISER_BYTES, _NAME_BYTES = 20_000, 600
_MANY_ASIDES = 0.25  # for each token of the senders' own

_warm: WeakSet[Featuriser] = WeakSet()


def first_state(settings: Settings) -> State:
    """Fails if the encoder cannot be used."""
    state = State.first(settings)
    if settings.encoder:
        state.encoder = identity(settings.encoder)
    return state


def _encoding(name: str, recorded: tuple[str, str], rules: int) -> Encoding:
    """The encoder is loaded on first use. Taking an example out needs only its stored vector."""
    encoder = cache(lambda: load(name, *recorded))
    tag = xxh32_digest(f"{recorded[1]} {rules}".encode())
    return Encoding(lambda texts: encoder().encode(texts), tag)


@remembered(lambda _: _FEATURISER_BYTES)
def _featuriser(
    fixed: tuple[Any, ...],
    rules: int,
    respelled: str | None,
    encoder: tuple[str, str],
    subject: str,
    looks_among_asides: bool,
) -> Featuriser:
    settings = Settings(**dict(zip(FIXED_AT_CREATION, fixed, strict=True)))
    tokeniser = Tokeniser(
        settings.stop_words, settings.keep_case, settings.token_pattern, rules, respelled
    )
    encoding = _encoding(settings.encoder, encoder, rules) if settings.encoder else None
    words_only = settings.kind_type.words_only  # It pools the fields, so needs no subject.
    subject = "" if words_only else subject
    return Featuriser(tokeniser, words_only, encoding, subject, looks_among_asides)


def _may_hold_requests_as_asides(state: State) -> bool:
    """These rules set a whole request aside if they took what stood above it for a heading."""
    if state.word_rules != SPLITTING_RULES:
        return False
    counts = [each.features for each in state.totals.rows().values()]
    asides, own = (sum(each[view] for each in counts) for view in (ASIDES, TOKENS))
    return asides > _MANY_ASIDES * own


def featuriser_of(head: Head) -> Featuriser:
    """The same object for as long as the model reads the same way."""
    fixed, state = tuple(getattr(head.settings, name) for name in FIXED_AT_CREATION), head.state
    looks_among_asides = _may_hold_requests_as_asides(state)
    return _featuriser(
        fixed,
        state.word_rules,
        state.token_pattern,
        state.encoder,
        state.subject,
        looks_among_asides,
    )


def is_warm(head: Head) -> bool:
    return featuriser_of(head) in _warm


def warm_up(head: Head) -> None:
    """Load the encoder and compile the word rules now, so that no message waits for that."""
    featuriser = featuriser_of(head)
    if featuriser not in _warm:
        Reading(featuriser, map(Document, ("aB a b c", "ＡéÉ’ß • ж"))).texts()
        _warm.add(featuriser)


@remembered(lambda vectors: _NAME_BYTES * len(vectors))
def name_vectors(featuriser: Featuriser, labels: tuple[str, ...]) -> Mapping[str, bytes]:
    """What the names of these labels mean, read as words."""
    if not (featuriser.encoding and labels):
        return {}
    # One at a time, so that a name's vector does not depend on the others.
    spelled = ([_BETWEEN_WORDS.sub(" ", label)] for label in labels)
    return dict(zip(labels, map(bytes, map(featuriser.encoding.encode, spelled)), strict=True))
