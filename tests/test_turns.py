"""The threads that a fleet's models share."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager

from bayestream.stream.turns import Due, Turns
from tests.support.servers import eventually


@contextmanager
def turns_of(take_turn):
    turns = Turns(take_turn)
    try:
        yield turns
    finally:
        for thread in turns.close():
            thread.join(30)
            assert not thread.is_alive()


def test_no_waking_is_lost_and_no_model_has_two_turns_at_once():
    chance, sent, seen, running, overlaps = random.Random(1), Counter(), Counter(), set(), []

    def take_turn(model):
        if model in running:
            overlaps.append(model)
        running.add(model)
        seen[model] = sent[model]
        time.sleep(chance.choice([0, 0, 0.001, 0.03]))
        running.remove(model)
        return chance.choice([Due(), Due(), Due(), Due(0.01), Due(0, is_behind=True)])

    with turns_of(take_turn) as turns:
        for _ in range(2000):
            model = f"m{chance.randrange(30)}"
            sent[model] += 1
            turns.wake(model)
            time.sleep(chance.choice([0, 0.0002]))
        eventually(lambda: turns.is_done)
    assert seen == sent
    assert not overlaps


def test_more_run_at_once_while_they_only_wait():
    running, most = set(), []

    def take_turn(model):
        running.add(model)
        time.sleep(0.005)
        most.append(len(running))
        running.remove(model)
        return Due(0)

    with turns_of(take_turn) as turns:
        for number in range(50):
            turns.wake(f"m{number}")
        eventually(lambda: len(most) > 100 and min(most[-50:]) >= 4)


def test_turns_that_hang_and_endless_backlogs_hold_up_no_other():
    released, done = threading.Event(), Counter()

    def take_turn(model):
        if model.startswith("hanging"):
            released.wait(60)
        time.sleep(0.001)
        done[model] += 1
        return Due(0, is_behind=True) if model.startswith("busy") else Due()

    with turns_of(take_turn) as turns:
        for model in ("hanging 1", "hanging 2", "hanging 3", "busy 1", "busy 2", "quiet"):
            turns.wake(model)
        eventually(lambda: done["quiet"] and min(done["busy 1"], done["busy 2"]) > 20)
        assert not done["hanging 1"]
        assert not turns.is_stuck(0)
        released.set()
