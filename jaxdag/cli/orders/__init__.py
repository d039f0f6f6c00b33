"""`jaxdag orders`"""

from typing import Any

from jaxdag.cli.arguments import add_family
from jaxdag.cli.orders import count, marginals, probability, sample, volume


def add_to(commands: Any) -> None:
    verbs = add_family(
        commands, "orders", "count, sample and rank the linear extensions of a poset"
    )
    for module in (count, sample, marginals, probability, volume):
        module.add_to(verbs)
