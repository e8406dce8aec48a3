"""Made-up shapes in which a request stands where a signature or old mail might. Model-labelled.

Each takes a text and a source of chance, and has several wordings.
"""

import html
import random

from tests.support.dressing import SENDERS


def _someone(chance):
    sender = chance.choice(SENDERS)
    return sender, f"{sender.name} <{sender.address}>", chance.randint(1, 28)


def forwarded(text, chance):
    """With a colleague's line or signature above, as five programs write it."""
    _, who, day = _someone(chance)
    note = chance.choice(
        [
            "Can you take a look at this one please?",
            "FYI, see below.",
            "Hi team,\n\nThis came to the sales inbox by mistake. Over to you.",
            "Passing this on from a customer.\n\nThanks,\nJun",
            chance.choice(SENDERS).signature,
        ]
    )
    marked = "\n".join(f"> {line}" for line in text.splitlines())
    mail = chance.choice(
        [
            f"---------- Forwarded message ---------\nFrom: {who}\nDate: Mon, {day} Feb 2025 at "
            f"10:15\nSubject: Question\nTo: <sales@example.org>\n\n{text}",
            f"Begin forwarded message:\n\n> From: {who}\n> Subject: Hello\n> Date: {day} February "
            f"2025\n> To: sales@example.org\n>\n{marked}",
            f"-------- Forwarded Message --------\nSubject: Enquiry\nDate: {day} Feb 2025\n"
            f"From: {who}\nTo: sales@example.org\n\n{text}",
            f"-----Original Message-----\nFrom: {who}\nSent: {day} February 2025 10:15\nTo: Sales\n"
            f"Subject: Question\n\n{text}",
            f"{'_' * 32}\nFrom: {who}\nSent: Monday, February {day}, 2025 10:15 AM\nTo: Sales\n"
            f"Subject: Query\n\n{text}",
        ]
    )
    return f"{note}\n\n{mail}"


def in_a_form(text, chance):
    sender, who, day = _someone(chance)
    details = f"{sender.name}\n{sender.address}"
    phone = f"+1 555 01{chance.randrange(100):02}"
    return chance.choice(
        [
            f"New message from the website form\n\nFrom: {who}\nDate: {day} February 2025\n"
            f"Subject: Question\n\n{text}",
            f"New message from the website form\n\n{details}\n{phone}\n\n{text}",
            f"You have a new contact request.\n\nName: {sender.name}\nEmail: {sender.address}\n"
            f"Phone: {phone}\nMessage: {text}\n\nThis was submitted on the contact page.",
            f"Contact form submission\n{'-' * 20}\n{details}\n{'-' * 20}\n{text}",
            f"<h2>Someone has filled in your form</h2><table><tr><td>{sender.name}</td></tr>"
            f"<tr><td>{sender.address}</td></tr></table><hr><p>{html.escape(text)}</p>",
        ]
    )


def in_sections(text, chance):
    order = chance.randrange(10**9, 10**10)
    return chance.choice(
        [
            f"The details are below.\n\n---\n\nProblem\n\n{text}",
            f"Summary follows.\n\n==========\nDescription\n==========\n{text}\n\n"
            "https://example.org/a",
            f"Raised by the front office\n\n***\n\nRequest\n{text}\n\n***\n\nReference\n{order}",
            f"Here are the details.\nFrom: Springfield\nTo: Shelbyville\n"
            f"Date: 3 February\n\n{text}",
            f"Ticket notes\n________\nWhat happened\n\n{text}\n________\nContact\njo@example.org",
        ]
    )


def after_a_closing(text, chance):
    sender, _, _ = _someone(chance)
    order = chance.randrange(10**9, 10**10)
    return chance.choice(
        [
            f"That worked, all good now.\n\nThanks!\n\nOne more thing:\n{text}",
            f"Here are the details:\n\n{sender.name}\nOrder {order}\n\n{text}",
            f"Got it.\n\nThank you\n\n{text}",
            f"Understood, that is fine.\n\nBest regards,\n{sender.name}\n\n{text}",
            f"Sorry for the slow reply.\n\nCheers,\n{sender.name.split()[0]}\n\n"
            f"Oh, and also:\n{text}",
        ]
    )


def pasted(text, chance):
    """As a quotation, or beside markup."""
    marked = "\n".join(f"> {line}" for line in text.splitlines())
    return chance.choice(
        [
            f"This is what the screen shows:\n\n{marked}\n\nCan you help please?",
            f"<p>A customer told us this.</p><blockquote>{html.escape(text)}</blockquote>",
            f"The page shows a `<script>` tag and <b>bold</b> text.\n\n{text}",
            f"It says <b>error</b> whenever total <limit and {text}",
            f"See the log.\n<details>\n<error><code>402</code></error>\n</details>\n{text}",
        ]
    )


SHAPES = {
    "forward": forwarded,
    "form": in_a_form,
    "sections": in_sections,
    "after a closing": after_a_closing,
    "pasted": pasted,
}


def shaped(rows, shape, seed=0):
    chance = random.Random(seed)
    return [(shape(text, chance), label) for text, label in rows]
