"""What a fit costs."""


def multiplications(n: int, d: int, L: int, M: int, c: int) -> tuple[float, float]:
    """The leading terms of the multiplications to start Algorithm 1, and for one sweep (B11).

    Start: M(ndL + nL²/2 + L³/6 + (nL + L²)c).  Sweep: M(2nL + L²)c.
    """
    start = n * d * L + n * L**2 / 2 + L**3 / 6 + (n * L + L**2) * c
    return M * start, M * (2 * n * L + L**2) * c
