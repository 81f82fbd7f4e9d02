"""Byte-pair encoding as it is defined, one merge at a time: the oracle for the fast engines."""


def naive_bpe(symbols, merges, ranks=None):
    """Merges the lowest-ranked pair, leftmost first, until none is left."""
    rank_of = dict(zip(map(tuple, merges), ranks or range(len(merges)), strict=True))
    symbols = list(symbols)
    while True:
        pairs = enumerate(zip(symbols, symbols[1:], strict=False))
        candidates = [(rank_of[pair], at) for at, pair in pairs if pair in rank_of]
        if not candidates:
            return symbols
        _, at = min(candidates)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
