"""The command `jaxdag dags`."""

from typing import Any

from jaxdag.cli.arguments import add_family
from jaxdag.cli.dags import verbs


def add_to(commands: Any) -> None:
    summary = "Bayesian-network posteriors, and random DAGs"
    verbs.add_to(add_family(commands, "dags", summary))
