"""A helpdesk's export, with a summary beside each description."""

from tests.reading import table, write

HEADER = ("Issue key", "Summary", "Description", "Component")
TICKETS = [
    ("K-1", "Refund is missing", "I paid twice for one order", "billing"),
    ("K-2", "Invoice looks wrong", "The sum is higher than agreed", "billing"),
    ("K-3", "Voucher was refused", "My gift code does nothing", "billing"),
    ("K-4", "Parcel is late", "Nothing came this week", "shipping"),
    ("K-5", "Courier lost it", "The box never reached us", "shipping"),
    ("K-6", "Tracking stands still", "No news for days now", "shipping"),
]
LATER = [
    ("K-7", "Card was declined", "It worked last month", "billing"),
    ("K-8", "Label fell off", "The crate went back to you", "shipping"),
]


def export(path, rows=TICKETS, header=HEADER):
    """A name that is None leaves its column out."""
    kept = [n for n, name in enumerate(header) if name]
    return write(path, table([[row[n] for n in kept] for row in rows], [header[n] for n in kept]))


def contents(model):
    parts = ("text", "fields", "attributes", "label")
    return sorted(repr([example[part] for part in parts]) for example in model.examples())
