"""The peers of the accuracy benchmark. Each learns rows, then returns a label for each text."""

import tempfile

import fasttext
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from vowpalwabbit import Workspace

from bayestream import encoders
from bayestream.model.settings import DEFAULT_ENCODER
from bayestream.text.words import Tokeniser

# The peers get our tokens, so that the models differ and not the tokenisers.
TOKENISER = Tokeniser()


def naive_bayes(train, texts):
    pipeline = make_pipeline(CountVectorizer(analyzer=TOKENISER.words), MultinomialNB())
    return pipeline.fit(*zip(*train, strict=True)).predict(texts)


def tf_idf():
    return TfidfVectorizer(
        tokenizer=TOKENISER.tokens, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
    )


def svm(train, texts):
    pipeline = make_pipeline(tf_idf(), LinearSVC(random_state=0))
    return pipeline.fit(*zip(*train, strict=True)).predict(texts)


def as_line(text):
    return " ".join(TOKENISER.tokens(text)).replace(":", "COLON").replace("|", "BAR")


def vowpal_wabbit(train, texts):
    labels = sorted({label for _, label in train})
    model = Workspace(f"--oaa {len(labels)} --ngram 2 -b 24 --quiet")
    for text, label in train:
        model.learn(f"{labels.index(label) + 1} | {as_line(text)}")
    return [labels[model.predict(f"| {as_line(text)}") - 1] for text in texts]


def fast_text(train, texts):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{label} {as_line(text)}\n" for text, label in train)
        file.flush()
        model = fasttext.train_supervised(
            file.name, epoch=25, lr=0.5, dim=50, wordNgrams=2, thread=1, verbose=0
        )
    guesses, _ = model.predict(list(map(as_line, texts)))
    return [best.removeprefix("__label__") for (best,) in guesses]


def on_embeddings(train, texts):
    encode = encoders.load(DEFAULT_ENCODER).encode
    known, labels = zip(*train, strict=True)
    model = LogisticRegression(C=20, max_iter=300).fit(normalize(encode(known)), labels)
    return model.predict(normalize(encode(texts)))


CLASSIFIERS = {
    "scikit-learn NB": naive_bayes,
    "fastText": fast_text,
    "Vowpal Wabbit": vowpal_wabbit,
    "SVM": svm,
    "LR on embeddings": on_embeddings,
}
