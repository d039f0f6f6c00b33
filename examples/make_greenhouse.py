"""Simulates greenhouse.csv, the table of the tutorial."""

import numpy as np

POTS, SET_BY_HAND = 600, 200


def lines(seed=0):
    rng = np.random.default_rng(seed)
    noise, is_set = rng.normal(size=(7, POTS)), np.arange(POTS) >= POTS - SET_BY_HAND
    shaded = rng.integers(2, size=POTS)
    water = np.where(is_set, rng.uniform(100, 500, POTS), 330 - 80 * shaded + 50 * noise[0])
    moisture = 10 + 0.05 * water + 4 * shaded + 3 * noise[1]
    ph = 6.4 + 0.5 * noise[2]
    worms = 12 * ph - 45 + 5 * noise[3]
    nitrogen = 20 + 0.8 * worms + 5 * noise[4]
    height = 5 + 1.2 * moisture + 0.6 * nitrogen - 9 * shaded + 5 * noise[5]
    harvest = 15 * height + 90 * noise[6]

    yield "pot_id,sown,shaded,water,moisture,ph,worms,nitrogen,height,harvest,set"
    for pot, values in enumerate(
        np.column_stack([water, moisture, ph, worms, nitrogen, height, harvest])
    ):
        cells = [
            f"{value:.{digits}f}"
            for value, digits in zip(values, [0, 1, 2, 0, 1, 1, 0], strict=True)
        ]
        for column, share, gap in (1, 0.02, ""), (4, 0.04, "NA"):
            cells[column] = gap if rng.random() < share else cells[column]
        sown = np.datetime64("2025-03-01") + np.timedelta64(int(rng.integers(60)), "D")
        yield f"P{pot + 1:03},{sown},{shaded[pot]},{','.join(cells)},{'water' * int(is_set[pot])}"


if __name__ == "__main__":
    print("\n".join(lines()))
