"""The rules that turn measurements into verdicts on the papers' claims.

Each takes `effects`: for every data set that a claim names, an `Interval` of a paired difference,
signed so that the claim says it is positive. "Most" means more than half.
"""

from collections.abc import Mapping

from ._statistics import Interval

__all__ = [
    "NOT_OBSERVED",
    "PARTLY",
    "SUPPORTED",
    "by_direction",
    "by_example",
    "considerable",
    "far_faster",
    "on_most_sets",
    "up_to",
]

SUPPORTED, PARTLY, NOT_OBSERVED = "supported", "partly supported", "not observed"

Effects = Mapping[str, Interval]


def _most(flags: list[bool]) -> bool:
    if not flags:
        raise ValueError("a verdict needs a measurement on at least one data set")
    return 2 * sum(flags) > len(flags)


def on_most_sets(effects: Effects, above: float = 0.0) -> str:
    """Supported if clearly `above` on most sets; partly, if the means are on most."""
    if _most([effect.low > above for effect in effects.values()]):
        return SUPPORTED
    return by_direction(effects, above)


def by_direction(effects: Effects, above: float = 0.0) -> str:
    """For standard deviations, which ten runs cannot make clear: partly supported at best."""
    return PARTLY if _most([effect.mean > above for effect in effects.values()]) else NOT_OBSERVED


def considerable(spreads: Effects) -> str:
    """As `on_most_sets`, for spreads over a grid, in points; one under a point does not count."""
    nothing = Interval(0.0, 0.0, 0.0)
    return on_most_sets({name: s if s.mean >= 1 else nothing for name, s in spreads.items()})


def far_faster(doublings: Effects) -> str:
    """As `on_most_sets`, for log₂ of a ratio of times, which must pass 1: twice as fast."""
    return on_most_sets(doublings, above=1)


def up_to(claimed: float, gains: Effects) -> str:
    """Supported if the largest mean gain reaches half of the `claimed` one."""
    reached = any(gain.mean >= claimed / 2 for gain in gains.values())
    return SUPPORTED if reached else NOT_OBSERVED


def by_example(effects: Effects, exact: bool = False) -> str:
    """For "not always" and "need not", which one clear case proves.

    `exact` says that the effects count counterexamples, so that any above zero is such a case.
    """
    if any((effect.mean if exact else effect.low) > 0 for effect in effects.values()):
        return SUPPORTED
    return PARTLY if any(effect.mean > 0 for effect in effects.values()) else NOT_OBSERVED
