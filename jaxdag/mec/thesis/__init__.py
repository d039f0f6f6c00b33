"""The counters of Talvitie's thesis, chapter 5. All take exponential time on large cliques."""
