"""A Markov chain that redraws the parents of a block of nodes exactly, given all other parents.

Goudie and Mukherjee (JMLR 2016) proposed such updates for three nodes. Here the subset sums of
`subset_dp.traced` serve larger blocks. docs/dag-chain.md describes the method.
"""
