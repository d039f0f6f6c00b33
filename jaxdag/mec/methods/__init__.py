"""The methods that count and sample a class. A new one is a file here and a line in `METHODS`."""

from jaxdag._checks import require_choice
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.methods.clique_picking import CliquePicking
from jaxdag.mec.methods.clique_tree import CliqueTree
from jaxdag.mec.methods.method import Method
from jaxdag.mec.methods.root_picking import RootPicking

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        CliquePicking("clique-picking"),
        RootPicking("root-picking", memoised=False),
        RootPicking("memoised", memoised=True),
        CliqueTree("clique-tree"),
    )
}

NAMES = ("auto", *METHODS)


def choose(name: str, members: EquivalenceClass) -> Method:
    """Returns the method of that name, or for "auto" the one with the least forecast."""
    require_choice("method", name, NAMES)
    if name != "auto":
        METHODS[name].require_applicable(members)
        return METHODS[name]
    usable = [method for method in METHODS.values() if method.applies_to(members)]
    if members.obstacle is not None:  # there is nothing to compute
        return usable[0]
    return min(usable, key=lambda method: method.forecast(members))
