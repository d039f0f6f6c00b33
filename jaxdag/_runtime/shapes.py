"""Rounds sizes up to a few values, so that similar inputs share one compiled program."""


def padded(size: float, smallest: int, ratio: int) -> int:
    """The first of smallest, smallest * ratio, ... that holds `size`."""
    while smallest < size:
        smallest *= ratio
    return smallest


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
