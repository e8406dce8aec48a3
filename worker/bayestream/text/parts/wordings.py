"""What mail programs and people write around a message, in the common languages."""

import re


def _any(words: str) -> str:
    return "(?:" + "|".join(filter(None, map(str.strip, re.split("[,\n]", words)))) + ")"


# All of these are tried on lines in lower case.
_WROTE = _any("""
    wrote, writes, said, schrieb, écrit, escribió, ha scritto, escreveu, schreef, skrev, kirjoitti
    napisał, pisze, napsal, írta, yazdı, написал, пишет, пише, έγραψε, كتب, כתב, đã viết, menulis
    写道, 寫道, 書きました, 작성, replied, commented
""")
WROTE = re.compile(rf"{_WROTE}(?![a-z]).{{0,150}}(?:[:：]|--)$")
# In a text whose line breaks were lost.
HISTORY_IN_A_LINE = re.compile(
    r"(?<= )(?:On [A-Z0-9][^:]{0,40}[0-9]{4}.{0,120}? wrote:|-{3,10} ?Original Message ?-{3}"
    r"|From: .{1,120}? Sent: )"
)
_EARLIER_MESSAGE = _any("""
    original message, reply message, ursprüngliche nachricht, original-nachricht
    message d'origine, message original, mensaje original, messaggio originale, mensagem original
    oorspronkelijk bericht, исходное сообщение, 原始邮件, 元のメッセージ, 원본 메시지
    previous message, previous conversation, conversation history, earlier message
""")
_FORWARDED_MESSAGE = _any("""
    forwarded message, forwarded by, weitergeleitete nachricht, weitergeleiteten nachricht
    message transféré, message réexpédié, mensaje reenviado, messaggio inoltrato
    mensagem encaminhada, doorgestuurd bericht, пересылаемое сообщение, 转发的邮件
""")
EARLIER_MESSAGE, FORWARDED_MESSAGE = (
    re.compile(rf"[-_=*# ]{{2,}}{title}|(?:begin |anfang der |début du )?{title}s? ?:$")
    for title in (_EARLIER_MESSAGE, _FORWARDED_MESSAGE)
)
_FROM = _any(
    "from, von, de, da, van, från, fra, od, от, від, kimden, من, 发件人, 寄件者, 差出人, 보낸 사람"
)
_SENT = _any("""
    sent, gesendet, envoyé, enviado, enviado el, enviada em, inviato, verzonden, skickat, sendt
    wysłano, отправлено, 发送时间, 送信日時, 보낸 날짜
""")
_TO = _any("to, cc, an, à, para, a, aan, till, til, do, кому, 收件人, 宛先, 받는 사람, إلى")
_SUBJECT = _any("""
    subject, betreff, objet, asunto, assunto, oggetto, onderwerp, ämne, emne, temat, тема, 主题
    件名, 제목, الموضوع
""")
_DATE = _any("date, datum, fecha, data, дата, 日期, التاريخ")
FROM, SENT, TO, SUBJECT, OTHER_HEADER = (
    re.compile(rf"\*?{name}\s?[:：]")
    for name in (_FROM, _SENT, _TO, _SUBJECT, f"(?:{_SENT}|{_TO}|{_SUBJECT}|{_DATE}|reply-to)")
)
SUBJECT_OF_A_REPLY = re.compile(
    rf"{SUBJECT.pattern}[* ]*(?:\[[^]]*\] *)*(?:re|aw|sv|antw|r|res|odp|回复) ?[:：]"
)

_HELLO = _any("""
    hi, hello, hey, dear, greetings, good morning, good afternoon, good evening, good day, morning
    hiya, howdy, to whom it may concern, hallo, guten tag, guten morgen, sehr geehrte[rs]?
    liebe[rs]?, bonjour, bonsoir, salut, madame, monsieur, hola, buenos días, buenas tardes
    estimad[oa]s?, ciao, buongiorno, salve, gentile, olá, bom dia, boa tarde, prezad[oa]s?, beste
    geachte, hej, dzień dobry, здравствуйте, добрый день, привет, merhaba, مرحبا, 您好, 你好
    こんにちは, 안녕하세요
""")
_ADDRESSED = _any("team, there, all, again, everyone, folks, guys, support, sirs?, madam, zusammen")
HELLO = re.compile(rf"{_HELLO}(?:(?: \S+){{1,5}}[,，]|(?: \S+)?(?: {_ADDRESSED})? ?[,，!！.:：]?)$")
HELLO_IN_A_LINE = re.compile(rf"{_HELLO}(?: [^\s,!.?]+){{0,3}}[,!] ", re.IGNORECASE)
_REGARDS = _any("""
    regards, wishes, sincerely, faithfully, truly, cordially, respectfully, cheers, best, warmly
    thanks, thank you, thx, rgds, br, yours, take care, gratefully, grüßen?, grüssen?, gruß, gruss
    danke, dank, mfg, lg, vg, cordialement, salutations, merci, saludos?, atentamente, gracias
    cordialmente, saluti, grazie, atenciosamente, cumprimentos, obrigad[oa], groet(?:en)?
    hälsningar, hilsen, mvh, pozdrawiam, уважением, спасибо, saygılarımla, تحياتي, شكرا, 谢谢, 此致
    敬礼, 敬具, 감사합니다, よろしくお願いいたします, よろしくお願いします
""")
_POLITE = _any("""
    with, my, all, the, very, best, kind, kindest, warm, warmest, many, much, so, a lot, and, &
    again, in advance, for your help, for your time, mit, freundlichen?, viele, vielen, beste
    liebe, bien, muchas, un, cordiales?, cordiali, distinti, met, vriendelijke, med, vänliga
    venlig, с
""")
# The name may follow on the same line.
REGARDS = re.compile(
    rf"(?:{_POLITE} ){{0,4}}{_REGARDS}(?: (?:{_POLITE}|{_REGARDS})){{0,4}}"
    r" ?(?:[,，!！.。]+ ?(.*))?$"
)
PHONE = re.compile(r"[0-9](?:[ ().-]{0,2}[0-9]){6}")  # `is_bare` needs it to match no less.
# In a text whose line breaks were lost: a closing, a name, and soon a way to reach that person.
# It takes in the space before them, which makes the search quick.
SIGNATURE_IN_A_LINE = re.compile(
    rf" (?=[-A-Z])(?:--|(?=[A-Z])(?i:(?:{_POLITE} ){{1,4}}{_REGARDS},?|{_REGARDS},))"
    rf"(?= [A-ZÀ-Þ][^\W\d_]{{1,30}} [A-ZÀ-Þ].{{1,150}}?(?:@|{PHONE.pattern}))"
)
DEVICE = re.compile(
    r"(?:sent|envoyé|enviado|inviato|verzonden|gesendet|skickat|отправлено) "
    r"(?:from|via|with|using|de|depuis|desde|do|da|dal|vanaf|von|mit|från|с|из) \S+(?: \S+){0,4}$"
    r"|von meinem .{1,30} gesendet|get outlook for |发自我的"
)
POSTSCRIPT = re.compile(r"p\.? ?(?:p\.? ?)?s\b[.:]? ", re.ASCII)

# A notice has several of these, and never speaks in the first person singular.
NOTICE_WORD = re.compile(
    _any(r"""
    confidential, privileged, intended (?:only|solely|for), recipient, addressee, in error
    notify (?:the sender|us), unauthori[sz]ed, prohibited, disclos, disseminat, liabil, liable
    virus, disclaimer, attachments, registered (?:in|office), regulated by, all rights reserved
    unsubscribe, privacy (?:policy|notice|statement), terms (?:of|and), personal data, monitored
    recorded, lawful, this (?:e-?mail|message|communication|transmission|ticket|notice)
    (?:do not|don't) (?:click|reply), originated, external (?:e-?mail|sender)
    outside (?:of )?(?:the|your|our) organi, caution, phishing, automatically generated, automated
    reply above, above this line, before printing, the environment, mailing list, opt out
    you are receiving, applicable law, in accordance with, no responsibility, vertraulich
    empfänger, adressat, irrtümlich, geschäftsführer, amtsgericht, datenschutz, diese e-?mail
    confidentiel, destinataire, par erreur, ce message, confidencial, destinatario, destinatário
    por error, este (?:mensaje|correo), riservat, questo messaggio, vertrouwelijk, dit bericht
    конфиденциальн, 保密, 机密, 本邮件
    """)
)
FIRST_PERSON = re.compile(r"(?<![\w.])(?:i|my|me|ich|meine?|je|j'|mon|ik|mijn)(?![\w.])", re.ASCII)
# A line of only these is polite, or points to something else. It names no matter of its own.
COURTESIES = frozenset(
    """
    a about above advance advise again all also am an and any appreciate appreciated are as asap
    assist assistance at attached be below by can cheers could day details do doing everyone fine
    finds following follows for forward forwarding from fyi get good got great handle have hear
    hearing hello help here hi hope i i'm if in info information into is it it's just kindly know
    let look looking lot many me mind more morning much need no now of ok okay on one over passing
    please pls possible quick question regards reply response see so someone soon sorry sure take
    team thank thanks that that's the there these thing this time to understood update updates us
    very was we well what when with worked would yes you your
    """.split()  # noqa: SIM905
)
FOR_A_FIRM = re.compile(r"\b(?:we|our|us|wir|unsere?|nous|notre|nos|nuestr[oa]s?|onze)\b")
OF_A_FORM = re.compile(
    r"\b(?:form|formular|formulaire|formulario|submission|submitted"
    r"|new (?:\w+ )?(?:message|request|[ei]nquiry|ticket))\b"
)
CONTACT = re.compile(
    r"[\w.]@[\w-]+\.\w|https?://|www\.|\w\.(?:com|org|net)\b|(?:\d[ ().-]{0,2}){7}", re.ASCII
)
