"""Made-up, model-labelled shapes, to show what one that nobody thought of costs.

Tune nothing to these.
"""

import html

from tests.support.dressing import SENDERS


def chat(text, chance):
    name, minute = chance.choice(SENDERS).name, chance.randrange(10, 50)
    return chance.choice(
        [
            f"Chat started at 09:{minute}\n(09:{minute}) Bot: Welcome! How may we assist?\n"
            f"(09:{minute + 1}) {name}: {text}\n(09:{minute + 2}) *** {name} left the chat ***",
            f"Conversation transcript\n\nAgent: Good morning, you are through to support.\n"
            f"Visitor: {text}\nAgent: One moment, I will raise a case.",
            f"{name}  9:{minute} AM\n{text}\n\n2 replies - view thread",
        ]
    )


def voicemail(text, chance):
    phone, seconds = f"+1 555 01{chance.randrange(100):02}", chance.randrange(10, 60)
    return chance.choice(
        [
            f'Voicemail from {phone} (0:{seconds})\n\nTranscription:\n"{text}"\n\n'
            "Listen to the recording in the portal.",
            f"Missed caller {phone}\nDuration 00:{seconds}\n\n{text}\n\nAutomatic transcripts may "
            "contain errors.",
            f"Reception took a call.\n\nCaller: {chance.choice(SENDERS).name}\n"
            f"Ring back on: {phone}\nRegarding: {text}",
        ]
    )


def review(text, chance):
    name, stars = chance.choice(SENDERS).name, chance.randint(1, 4)
    return chance.choice(
        [
            f"{name} left a {stars}-star review\n\n{'★' * stars}\n{text}\n\nRespond to this review",
            f"Survey response\n\nHow likely are you to recommend us?\n{stars}\n\n"
            f"What could be better?\n{text}",
            f"<table><tr><th>Rating</th><td>{stars}</td></tr><tr><th>Comment</th>"
            f"<td>{html.escape(text)}</td></tr><tr><th>Device</th><td>Tablet</td></tr></table>",
        ]
    )


def other_desk(text, chance):
    sender, number = chance.choice(SENDERS), chance.randrange(10**4, 10**5)
    return chance.choice(
        [
            f"##- Please type your reply above this line -##\n\nCase {number} was shared with you."
            f"\n\n{'-' * 30}\n{sender.name}, Mar 3, 2026, 10:15 UTC\n\n{text}",
            f"### Expected behaviour\n\n_No response_\n\n### What went wrong\n\n{text}\n\n"
            "### Checklist\n\n- [x] I searched the help centre",
            f"Transferred from tier one by {sender.name}\nPriority: normal\n\n> {text}\n\n"
            "No troubleshooting done so far.",
        ]
    )


def foreign_forward(text, chance):
    sender = chance.choice(SENDERS)
    who = f"{sender.name} <{sender.address}>"
    return chance.choice(
        [
            f"Kannst du das übernehmen?\n\nVon: {who}\nGesendet: Montag, 2. März 2026\n"
            f"An: Vertrieb\nBetreff: Anfrage\n\n{text}",
            f"Pour vous, je pense.\n\n-------- Courriel d'origine --------\nObjet : Demande\n"
            f"De : {who}\n\n{text}",
            f"Wrong department, redirecting.\n\n----- Forwarded by {sender.name}/Sales on "
            f"03/02/2026 -----\n\n{who}\n03/02/2026 10:15\n\n{text}",
        ]
    )


def letter(text, chance):
    sender = chance.choice(SENDERS)
    return chance.choice(
        [
            f"{sender.name}\n14 Mill Lane\nNorthfield\n\n3 March 2026\n\nDear Sir or Madam,\n\n"
            f"I have been a loyal customer for many years.\n\n{text}\n\nI look forward to your "
            f"prompt answer.\n\nYours faithfully,\n{sender.name}",
            f"Hope your week is going nicely!\n\n{text}\n\nNo rush, whenever suits.",
            f"Apologies, I pressed send too early.\n\n{sender.signature}\n\n{text}",
        ]
    )


UNSEEN_SHAPES = {
    "chat": chat,
    "voicemail": voicemail,
    "review": review,
    "other desk": other_desk,
    "foreign forward": foreign_forward,
    "letter": letter,
}
