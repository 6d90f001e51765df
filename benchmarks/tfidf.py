"""The baseline of docs/models/best.md, a regression on TF-IDF of letter runs. In a job: benchmarks/tfidf.py:TfIdf"""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from rumorray import Model


class TfIdf(Model):
    def fit(self, train, dev, context):
        terms = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
        self.pipeline = make_pipeline(terms, LogisticRegression(C=3, solver="liblinear"))
        self.pipeline.fit(train.source_column("text").to_pylist(), train.targets)

    def predict_proba(self, unlabelled):
        return self.pipeline.predict_proba(unlabelled.source_column("text").to_pylist())

    def save(self, folder):
        raise NotImplementedError("The baseline is only for jobs.")

    def load(self, folder, device="cpu"):
        raise NotImplementedError("The baseline is only for jobs.")
