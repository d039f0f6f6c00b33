"""The methods of `orders.count`, as objects that hold their own options.

`count` takes one of these objects, or its name in `METHODS`.

>>> from jaxdag import orders
>>> telescope = orders.methods.Telescope(sampler="gibbs", pivot="median")
>>> orders.count(orders.families.fence(5), method=telescope, key=0).method
'telescope'
"""

import dataclasses
from typing import Any

from jaxdag._checks import require_choice
from jaxdag._errors import InputError
from jaxdag.orders.methods.anneal import Anneal
from jaxdag.orders.methods.armc import Armc
from jaxdag.orders.methods.base import Method
from jaxdag.orders.methods.exact import Auto, Exact
from jaxdag.orders.methods.telescope import Telescope
from jaxdag.orders.methods.tpa import Tpa

__all__ = ["METHODS", "Anneal", "Armc", "Auto", "Exact", "Method", "Telescope", "Tpa"]

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Auto(),
        Exact(),
        Anneal(),
        Tpa(),
        Tpa(relaxed=False),
        Armc(),
        Telescope(),
        Telescope(decomposed=False),
    )
}


def method_with(method: str | Method, **options: Any) -> Method:
    """The method, with the options that are not None. It refuses those that are another's."""
    if not isinstance(method, Method):
        require_choice("method", method, METHODS)
        method = METHODS[method]
    for option, value in options.items():
        owners = [own for own in METHODS.values() if hasattr(own, option)]
        if value is not None and hasattr(method, option):
            method = dataclasses.replace(method, **{option: value})
        elif value not in (None, getattr(owners[0], option)):
            names = " and ".join(own.name for own in owners)
            raise InputError(f"{option} applies only to the methods {names}")
    return method
