"""Made-up greetings, signatures, threads and HTML to put round a text, whatever its label."""

import html
import random

FIRST = "Ada Bruno Chen Dara Emil Farah Goran Hana Ivo Jun Kofi Lena Mateo Nia Omar Pia".split()  # noqa: SIM905
LAST = "Abara Berg Costa Duval Eze Fox Gill Haas Ito Joshi Klein Lund Mora Novak Ortiz Park".split()  # noqa: SIM905
ROLES = [
    "Account Manager", "Head of Payments", "Travel Coordinator", "Senior Card Analyst",
    "Office Assistant", "Sales Director", "Software Engineer", "Order Desk", "Finance Lead",
]  # fmt: skip
GREETINGS = [
    "Hi,",
    "Hello team,",
    "Dear support,",
    "Good morning,",
    "Hey there!",
    "Dear Sir or Madam,",
]
CLOSINGS = [
    "Best regards,",
    "Thanks,",
    "Kind regards",
    "Cheers,",
    "Many thanks,",
    "Sincerely,",
    "--",
]
FOOTERS = [
    "This email and any attachments are confidential, and meant for the addressee alone. If it "
    "reached you in error, please notify the sender and delete it.",
    "Please think of the environment before printing this email.",
    "{firm} is a company registered in Nowhere, number 0{number}. Calls may be recorded.",
    "Our office is closed on Fridays. Book a meeting or track an order on our website.",
    "Sent from my phone",
]
NOTICE = (
    "Notice: this message was sent to our service desk from outside the organisation. Do not click "
    "links or open attachments unless you know the sender and expect the content. Requests are "
    "handled in the order in which they arrive, on working days between eight and six. Calls and "
    "messages may be recorded for training and for the prevention of fraud. Personal data is "
    "processed in accordance with our privacy policy, a copy of which is available at any branch. "
    "Staff will never ask for a password, a full card number or a one-time code. Nothing in this "
    "message is an offer or advice, and no contract arises from it. If the matter is urgent, "
    "please telephone the number printed on the back of the card or on the latest statement, and "
    "have the reference of this request at hand when an agent answers the call."
)
# The splitter's lists have none of these words, so only shapes and counts can help.
UNLISTED_GREETINGS = ["Ahoy crew,", "Kia ora,", "Esteemed helpers,", "Quick one for you.", "Yo"]
UNLISTED_CLOSINGS = ["Onward and upward,", "Stay golden,", "Talk soon", "Ngā mihi,", "Ta!"]
UNLISTED_FOOTERS = [
    "Winner of the regional prize for small firms, three years running.",
    "Our spring sale ends soon: two for one on every plan, while stocks last!",
    "Working days are Monday to Thursday, so an answer can take a while.",
]


class Sender:
    def __init__(self, number, closings, footers):
        chance = random.Random(number)
        self.name = f"{chance.choice(FIRST)} {chance.choice(LAST)}"
        firm = f"{chance.choice(LAST)} {chance.choice(['Ltd', 'Group', 'Partners'])}"
        self.address = f"{self.name.split()[0]}@{firm.split()[0]}.example".lower()
        phone = f"+1 555 01{number:02} {chance.randrange(1000):03}"
        footer = chance.choice(footers).format(firm=firm, number=chance.randrange(10**6))
        lines = [chance.choice(closings), self.name, f"{chance.choice(ROLES)}, {firm}", phone]
        self.signature = "\n".join([*lines, "", footer])


SENDERS = [Sender(number, CLOSINGS, FOOTERS) for number in range(40)]
STRANGERS = [Sender(number, UNLISTED_CLOSINGS, UNLISTED_FOOTERS) for number in range(40, 80)]


def _one_of(senders, chance):
    """A few write most."""
    return chance.choices(senders, [1 / rank for rank in range(1, len(senders) + 1)])[0]


def signed(text, chance, others):
    return f"{chance.choice(GREETINGS)}\n\n{text}\n\n{_one_of(SENDERS, chance).signature}"


def unlisted(text, chance, others):
    return (
        f"{chance.choice(UNLISTED_GREETINGS)}\n\n{text}\n\n{_one_of(STRANGERS, chance).signature}"
    )


def flattened(text, chance, others):
    return " ".join(signed(text, chance, others).split())


def quoted(text, chance, others):
    """Above a thread about another matter, as one of four programs writes it."""
    sender, day = _one_of(SENDERS, chance), chance.randint(1, 28)
    who, thread = f"{sender.name} <{sender.address}>", chance.sample(others, 2)
    marked = "\n".join(f"> {line}" for each in thread for line in each.splitlines())
    history = chance.choice(
        [
            f"On Tue, {day} Mar 2026 at 09:{day:02}, {who} wrote:\n{marked}",
            f"Am {day}.03.2026 um 09:{day:02} schrieb {who}:\n\n{marked}",
            f"Le {day} mars 2026 à 09:{day:02}, {who} a écrit :\n\n" + "\n\n".join(thread),
            f"{'_' * 32}\nFrom: {who}\nSent: {day} March 2026 09:{day:02}\nTo: Support\n"
            "Subject: RE: my request\n\n" + "\n\n".join(thread),
        ]
    )
    return f"{text}\n\n{history}"


def in_html(text, chance, others):
    style = (
        f"font-family:{chance.choice(['Arial', 'Calibri'])};font-size:{chance.randint(10, 14)}pt"
    )
    body = html.escape(text).replace("\n", "<br>\n")
    return chance.choice(
        [
            f'<div dir="ltr" style="{style}">{body}<br></div>',
            f'<html><head><meta charset="utf-8"><style>p {{margin: 0; {style}}}</style></head>'
            f'<body><p class="Normal"><span style="{style}">{body}</span></p>'
            "<p>&nbsp;</p></body></html>",
            f'<table width="100%" cellpadding="0"><tr><td style="{style}">{body}</td></tr></table>',
        ]
    )


def under_a_notice(text, chance, others):
    return f"{NOTICE}\n\n{text}"


def everything(text, chance, others):
    return in_html(quoted(signed(text, chance, others), chance, others), chance, others)


DRESSES = {
    "bare": lambda text, chance, others: text,
    "signed": signed,
    "quoted": quoted,
    "HTML": in_html,
    "notice": under_a_notice,
    "all three": everything,
    "unlisted words": unlisted,
    "on one line": flattened,
}


def dressed(rows, dress, others, seed=0):
    """`others` are texts to quote."""
    chance = random.Random(seed)
    return [(DRESSES[dress](text, chance, others), label) for text, label in rows]
