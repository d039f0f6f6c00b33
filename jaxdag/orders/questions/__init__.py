"""Answers what `marginals` is asked, exactly or from samples, by node and without labels."""
