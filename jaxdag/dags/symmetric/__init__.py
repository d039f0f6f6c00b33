"""Handles weights that depend only on the number of parents (Talvitie's thesis, section 4.3)."""
