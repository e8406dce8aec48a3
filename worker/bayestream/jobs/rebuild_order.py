"""The order in which a rebuild learns the examples."""

from collections.abc import Iterator
from contextlib import closing

from bayestream.files.spool import Spool
from bayestream.operations.example_order import ExampleOrder, arrival_of
from bayestream.store import codec
from bayestream.store.copies.following import FollowingCopy


def records_to_learn(mirror: FollowingCopy) -> Iterator[tuple[bytes, bytes | None]]:
    """Oldest first if that tells the model what is recent, and otherwise mixed."""
    names = mirror.current().state.names

    def described() -> Iterator[tuple[object, ...]]:
        for key, data in mirror.examples.pairs():
            example = codec.decode_example(data)
            label = names.current(example.label) if example.label else None
            yield key, example.position, str(label or ""), int(arrival_of(example, names))

    with closing(Spool()) as spool:
        spool.run("CREATE TABLE found (key, position, label, arrival)")
        spool.run_for_each("INSERT INTO found VALUES (?,?,?,?)", described())
        spool.run("CREATE TABLE kept AS SELECT * FROM found WHERE label != '' ORDER BY position")
        labels = (each for (each,) in spool.select("SELECT label FROM kept ORDER BY rowid"))
        arrivals = (each for (each,) in spool.select("SELECT arrival FROM kept ORDER BY rowid"))
        places = ExampleOrder(labels, arrivals).to_learn_again()
        if places is None:
            yield from mirror.examples.pairs(mixed=True)
            return
        # Those with no label teach nothing, but they still outrank earlier entries.
        for (key,) in spool.select("SELECT key FROM found WHERE label = ''"):
            yield key, mirror.examples.get(key)
        for place in places:
            (key,) = spool.first("SELECT key FROM kept WHERE rowid = ?", [int(place) + 1])
            yield key, mirror.examples.get(key)
