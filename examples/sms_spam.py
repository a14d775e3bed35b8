"""Filter SMS spam with naive Bayes, from a count table to a real corpus.

    python sms_spam.py [SMSSpamCollection]

The file is the SMS Spam Collection of Almeida and Gómez Hidalgo, from the UCI Machine Learning
Repository: a label, a tab and a message on each line. Without it, only the first part runs.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold import CountVectorizer, MultinomialNB, TfidfVectorizer, metrics, plots


def count_table():
    # Naive Bayes only counts: how often does each word appear in each class?
    texts = ["win cash now", "win free cash", "free cash prize"]
    texts += ["free lunch", "need cash", "we win"]
    labels = ["spam"] * 3 + ["ham"] * 3
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(texts)
    ham, spam = MultinomialNB().fit(counts, labels).feature_count_
    print(f"{'':8}{'ham':>5}{'spam':>5}")
    for word, in_ham, in_spam in zip(vectorizer.get_feature_names_out(), ham, spam, strict=True):
        print(f"{word:8}{in_ham:5.0f}{in_spam:5.0f}")

    # "lunch" never appeared in spam, so that one word vetoes all the rest. Laplace smoothing adds
    # alpha to each count: P(word | class) = (count + alpha) / (total + alpha * vocabulary size).
    message = "win free cash, free lunch, win cash"
    print(f"\nP(spam) for {message!r}")
    for alpha in (0, 1):
        bayes = MultinomialNB(alpha=alpha).fit(counts, labels)
        print(
            f"  alpha = {alpha}: {bayes.predict_proba(vectorizer.transform([message]))[0, 1]:.3f}"
        )


def real_messages(path):
    # Many messages repeat, and a copy among the test rows would be a free point.
    sms = tenfold.read_table(path, header_row=0).unique(maintain_order=True)
    y, texts = (column.cast(str).to_numpy() for column in sms)
    train, test, y_train, y_test = train_test_split(texts, y, stratify=y, random_state=0)

    # TF-IDF plays down words that are everywhere, and stemming makes one word of "win" and "wins".
    stems = TfidfVectorizer(stemmer="english")
    models = {
        "naive Bayes, counts": make_pipeline(CountVectorizer(), MultinomialNB()),
        "naive Bayes, TF-IDF": make_pipeline(stems, MultinomialNB(alpha=0.1)),
        "linear SVM, TF-IDF": make_pipeline(stems, tenfold.LinearSVC()),
        "tree, TF-IDF": make_pipeline(stems, tenfold.DecisionTreeClassifier(random_state=0)),
    }

    # Calling everything ham is right most of the time. Kappa gives that no credit.
    print(f"\n{'':22}{'accuracy':>9}{'kappa':>7}{'AUC':>7}")
    print(f"{'always ham':22}{(y_test == 'ham').mean():9.3f}{0:7.3f}{0.5:7.3f}")
    figure, panels = plt.subplots(1, len(models), figsize=(14, 3.8), layout="constrained")
    for (name, model), ax in zip(models.items(), panels, strict=True):
        predicted = model.fit(train, y_train).predict(test)
        # A ROC curve needs scores, not labels.
        has_margin = hasattr(model, "decision_function")
        scores = model.decision_function(test) if has_margin else model.predict_proba(test)[:, 1]
        accuracy = metrics.accuracy_score(y_test, predicted)
        kappa = metrics.cohen_kappa_score(y_test, predicted)
        print(f"{name:22}{accuracy:9.3f}{kappa:7.3f}{metrics.roc_auc_score(y_test, scores):7.3f}")
        plots.roc_curve(y_test, scores, positive="spam", ax=ax).set_title(name)
    figure.savefig("sms_spam.png")
    print("\nSaved sms_spam.png")


count_table()
if len(sys.argv) > 1:
    real_messages(sys.argv[1])
else:
    print("\nGive the path of SMSSpamCollection to go on to real messages.")
