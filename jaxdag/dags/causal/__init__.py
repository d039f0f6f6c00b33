"""The posterior of causal effects, averaged over DAGs. docs/studies.md has the model."""
