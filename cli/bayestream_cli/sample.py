"""The demo's support tickets. Synthetic: written and labelled by a language model."""

import random
from collections.abc import Iterator
from itertools import count

TICKETS = {
    "billing": [
        "I was charged twice for my subscription",
        "Please refund last month's payment",
        "The invoice shows the wrong amount",
        "My card was declined at checkout",
        "Why did the price of my plan go up?",
        "I need a receipt for this payment",
        "There is a charge on my card that I don't recognise",
        "How do I add a VAT number to the invoice?",
        "I cancelled but you still billed me",
        "When will the refund reach my bank?",
        "Can I pay yearly instead of monthly?",
        "The discount was missing from my bill",
    ],
    "shipping": [
        "My parcel has not arrived yet",
        "The tracking number does not work",
        "Can I change the delivery address?",
        "The courier left the package in the rain",
        "When will my order ship?",
        "The box arrived damaged",
        "Do you deliver to Norway?",
        "Tracking says delivered but there is no parcel",
        "Half of my order is missing from the package",
        "The delivery is a week late",
        "My package is stuck in customs",
        "Can the courier come on Saturday?",
    ],
    "technical": [
        "The app crashes when I open it",
        "I cannot log in after resetting my password",
        "The page shows error 500",
        "Sync stopped working after the update",
        "The password reset link has expired",
        "Uploads fail with a timeout error",
        "The screen freezes on my phone",
        "The login code never comes",
        "The app is very slow since the update",
        "Search returns a blank page",
        "The export button does nothing",
        "I get an error when I log in",
    ],
}
QUESTIONS = [
    "You charged my card twice, I want a refund",
    "Where is my parcel? The tracking has not moved",
    "The app shows an error after the update",
    "zzqx vvkp",
]
# The sample has nothing on gift vouchers, so the model can only guess until it is told.
CORRECTED = "My gift voucher does not work"
RIGHT_LABEL = "billing"
SIMILAR = "The gift voucher from my aunt does not work"

_SUBJECTS = {
    "billing": "invoice, refund, payment, receipt, discount, gift voucher, renewal, VAT statement",
    "shipping": "parcel, order, delivery, return label, replacement, pickup, tracking link, pallet",
    "technical": "login code, upload, backup, password reset, update, export, sync, dashboard",
}
_COMPLAINTS = [
    "My {} has not come through",
    "There is a problem with the {}",
    "Something went wrong with my {} yesterday",
    "I am still waiting for the {}",
    "Can someone check the {} for me?",
    "The {} failed again",
    "Who do I ask about the {}?",
]
_TWO_SUBJECTS = [
    "I asked about the {1} before, but now it is the {0}",
    "The {0} broke after the {1}",
]
_GREETINGS = ["", "", "Hello. ", "Hi team. ", "Good morning. ", "Urgent! "]
_ENDINGS = ["", "", " Thanks.", " Please help.", " This is the second time."]


def traffic() -> Iterator[dict[str, str]]:
    """Endless made-up tickets: half with their labels, and half to predict."""
    chance = random.Random(0)
    subjects = [(each, label) for label, some in _SUBJECTS.items() for each in some.split(", ")]
    for number in count(1001):
        (subject, label), (other, _) = chance.sample(subjects, 2)
        pattern = chance.choice(_TWO_SUBJECTS if chance.random() < 0.25 else _COMPLAINTS)
        complaint = pattern.format(subject, other)
        if not pattern.endswith("?"):
            complaint += "."
        text = chance.choice(_GREETINGS) + complaint + chance.choice(_ENDINGS)
        labelled = {"label": label, "by": "sample"} if number % 2 else {}
        yield {"id": f"ticket-{number}", "text": text, **labelled}
