"""One process that keeps a River model for each customer in memory, and stores nothing.

Run as `python -m benchmarks.river_fleet URL MODELS`. It reads one stream for all its customers,
which is the cheapest way for it, and writes the same predictions as we do.
"""

import pickle
import sys

import orjson
import redis

from benchmarks.customers import SORTS, name_of, sorts
from benchmarks.peers import River
from tests.support.streams import key


def trained(models):
    pickled = []
    for sort in sorts():
        texts, labels = zip(*sort.examples, strict=True)
        peer = River(None, sorted({label for _, label in sort.unseen}))
        peer.learn(texts, labels)
        pickled.append(pickle.dumps(peer))
    return [pickle.loads(pickled[number % SORTS]) for number in range(models)]


def consume(url, models):
    client, peers = redis.Redis.from_url(url, protocol=2, socket_timeout=60), trained(models)
    client.xgroup_create(key("in"), "peer", "0", mkstream=True)
    while True:
        for _, entries in client.xreadgroup("peer", "one", {key("in"): ">"}, 1000, 500):
            pipeline = client.pipeline(transaction=False)
            for entry, fields in entries:
                number, text = int(fields[b"customer"]), fields[b"text"].decode()
                peer = peers[number]
                if b"label" in fields:
                    peer.learn([text], [fields[b"label"].decode()])
                    continue
                (shares,) = peer.predict([text])
                best = sorted(zip(shares, peer.labels, strict=True), reverse=True)[:5]
                answer = {"id": entry.decode(), "label": best[0][1], "confidence": best[0][0]}
                answer["probabilities"] = {label: share for share, label in best}
                pipeline.xadd(key("out", name_of(number)), {"data": orjson.dumps(answer)})
            pipeline.xack(key("in"), "peer", *(entry for entry, _ in entries)).execute()


if __name__ == "__main__":
    consume(sys.argv[1], int(sys.argv[2]))
