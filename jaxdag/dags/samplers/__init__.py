"""Each sampler draws `ParentBounds`, within which `ParentSampler` then draws the parent sets."""
