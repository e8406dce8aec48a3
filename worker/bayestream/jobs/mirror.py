"""A whole model on this machine, as it was at one instant."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from bayestream.connection.failures import OutOfMemory, WritesRefused
from bayestream.store.copies.following import FollowingCopy
from bayestream.store.copies.local import LocalCopy
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.upgrade.stores import upgrade_in_memory


@contextmanager
def mirrored(store: RedisStore, operation: str) -> Iterator[LocalCopy]:
    """This changes nothing, and works on a server that refuses writes."""
    with closing(FollowingCopy(store)) as mirror:
        try:
            if store.existing().awaits_upgrade:  # Its own workers may keep no journal.
                store.retrying(lambda: mirror.copy_unchanging(store.hold_still))
            else:
                with leased(store, operation, following=True) as lease:
                    mirror.follow(lease)
        except (WritesRefused, OutOfMemory):
            store.retrying(lambda: mirror.copy_unchanging(lambda: None))
        upgrade_in_memory(mirror)
        mirror.existing()
        yield mirror
