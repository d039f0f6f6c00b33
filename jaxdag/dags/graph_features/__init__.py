"""The probabilities of features of a DAG other than its edges. docs/studies.md has the bounds."""
