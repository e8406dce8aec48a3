"""Made-up tickets, each about any number of subjects."""

import random

PHRASES = {
    "refund": ("i want a refund", "give my money back", "please refund the order"),
    "delivery": ("the parcel is late", "where is my parcel", "the courier never came"),
    "damage": ("it arrived broken", "the lid is cracked", "the box was crushed"),
    "account": ("i cannot log in", "reset my password", "my login is locked"),
    "voucher": ("the voucher fails", "my coupon was refused", "the coupon code expired"),
}
USUAL = ("refund", "delivery", "damage", "account")
_FILLERS = ("hello", "today", "again", "thanks", "sadly", "well", "team", "still", "now", "so")


def ticket(chance, tags):
    parts = [chance.choice(PHRASES[tag]) for tag in tags] + chance.sample(_FILLERS, 3)
    return " ".join(chance.sample(parts, len(parts)))


def tickets(count, seed=0, tags=USUAL):
    """(text, sorted tags) pairs."""
    chance = random.Random(seed)
    sets = (sorted(chance.sample(tags, chance.choice([0, 1, 1, 2, 2]))) for _ in range(count))
    return [(ticket(chance, each), each) for each in sets]


ROWS = tickets(300)
BOTH = "the parcel is late so i want a refund"


def sets_of(model):
    return {each["id"]: each["label"] for each in model.examples()}
