"""Regressors from numeric features to the embedding. They know nothing of tables or estimators."""
