"""Extended floats, residues, random bits and confidence bounds."""
