"""The wording of every warning and error of the library, by code. A file holds one area."""

from bayestream.problems.catalogue import (
    bursts,
    corrections,
    encoders,
    examples,
    files,
    jobs,
    learning,
    messages,
    models,
    seeding,
    servers,
    status,
    teacher,
    texts,
)

AREAS = (
    bursts,
    corrections,
    encoders,
    examples,
    files,
    jobs,
    learning,
    messages,
    models,
    seeding,
    servers,
    status,
    teacher,
    texts,
)
CATALOGUE = {key: wording for area in AREAS for key, wording in area.WORDINGS.items()}
