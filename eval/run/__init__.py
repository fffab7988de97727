"""Running an estimator over a data set."""
