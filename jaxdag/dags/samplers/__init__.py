"""Each sampler draws a `Frame`, within which `parents.draw` then draws the parent sets."""
