"""DRELM's objective, and the bounds on its penalty.

`Hs` and `Bs` hold one matrix a member, `alphas` is one ridge for all or one a member, and
`kappa` is κ = Mγ, where γ is paper B's weight on diversity.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from ._blas import Matrix, cholesky, matmul, solve_factored, symmetric, upper_gram
from ._design import Design, checked_ridges, shaped_like

Ridges = float | Sequence[float] | Matrix


def member_ridges(alphas: Ridges, n_members: int) -> Matrix:
    ridges = checked_ridges(alphas)
    if n_members < 1:
        raise ValueError("an ensemble needs at least one member")
    if len(ridges) not in (1, n_members):
        raise ValueError(f"got {len(ridges)} ridges for {n_members} members")
    return np.broadcast_to(ridges, n_members)


def pairwise_diversity(F: Sequence[Matrix] | Matrix) -> float:
    """The diversity of the members' predictions F (M, n, c) (B7).

    D = Σ_{m<l} ‖F_m − F_l‖², computed as M Σ ‖F_m − F̄‖².
    """
    F = np.asarray(F, dtype=float)
    return float(len(F) * np.sum((F - F.mean(axis=0)) ** 2))


def objective(
    Hs: Sequence[Matrix], Bs: Sequence[Matrix], Y: Matrix, alphas: Ridges, kappa: float
) -> float:
    """DRELM's objective (B8).

    J = Σ (‖F_m − Y‖² + α_m‖B_m‖²) − γD,  with F_m = H_m B_m and γ = κ/M.
    """
    F = np.array([H @ B for H, B in zip(Hs, Bs, strict=True)])
    if F.shape[1:] != np.shape(Y):
        raise ValueError(f"each H B is {F.shape[1:]}, but Y is {np.shape(Y)}")
    ridges = member_ridges(alphas, len(Hs))
    shrinkage = sum(alpha * np.sum(B**2) for alpha, B in zip(ridges, Bs, strict=True))
    return float(np.sum((F - Y) ** 2) + shrinkage - kappa / len(Hs) * pairwise_diversity(F))


def member_update(
    Hs: Sequence[Matrix], Bs: Sequence[Matrix], Y: Matrix, alphas: Ridges, kappa: float, m: int
) -> Matrix:
    """The B_m that minimises J with the other members fixed (B9).

    B_m = [(1 − γ(M−1)) H_mᵀH_m + α_m I]⁻¹ H_mᵀ(Y − γ Σ_{l≠m} F_l).  Past `gamma_bound` there
    is no such minimum, and this raises ValueError.
    """
    M, gamma = len(Hs), kappa / len(Hs)
    F = [H @ B for H, B in zip(Hs, Bs, strict=True)]
    design = Design.of(Hs[m], Y - gamma * (sum(F) - F[m]))
    try:
        R = cholesky((1 - gamma * (M - 1)) * design.gram, member_ridges(alphas, M)[m])
    except np.linalg.LinAlgError:
        raise not_convex(kappa, "a member's step") from None
    return shaped_like(Y, solve_factored(R, design.moment))


def not_convex(kappa: float, what: str) -> ValueError:
    return ValueError(
        f"at kappa={kappa:g}, {what} is not strictly convex and has no single minimum; "
        "see gamma_bound and kappa_bound"
    )


def gamma_bound(H: Matrix, alpha: float, n_members: int) -> float:
    """The γ below which this member's step is strictly convex (B10).

    γ < (1 + α / σ_max(H)²) / (M − 1).  Multiply by M to compare it with `kappa_bound`.
    """
    (alpha,) = member_ridges(alpha, n_members)[:1]
    largest = linalg.svdvals(H)[0]
    if n_members == 1 or largest == 0:
        return np.inf
    return float((1 + alpha / largest**2) / (n_members - 1))


def joint_matrix(Hs: Sequence[Matrix], alphas: Ridges, kappa: float) -> Matrix:
    """Half of J's Hessian; the joint minimiser solves A(κ) B = HᵀY (E2).

    A(κ) = (1−κ) G + (κ/M) HᵀH + Λ,  H = [H_1 … H_M],  G = blockdiag(H_mᵀH_m).
    """
    widths = [np.shape(H)[1] for H in Hs]
    A = mixed_gram(upper_gram(np.hstack(Hs).astype(float)), widths, kappa)
    return symmetric(A) + np.diag(np.repeat(member_ridges(alphas, len(Hs)), widths))


def spans(widths: Sequence[int]) -> list[slice]:
    """Each member's columns in [H_1 … H_M]."""
    ends = np.cumsum(widths)
    return [slice(end - width, end) for width, end in zip(widths, ends, strict=True)]


def mixed_gram(gram: Matrix, widths: Sequence[int], kappa: float) -> Matrix:
    """(1−κ) G + (κ/M) HᵀH, from HᵀH."""
    A = kappa / len(widths) * gram
    for own in spans(widths):
        A[own, own] += (1 - kappa) * gram[own, own]
    return A


def kappa_bound(Hs: Sequence[Matrix], alphas: Ridges) -> float:
    """The κ* below which J is strictly convex in all members together (E2).

    κ* = 1/μ, μ the largest eigenvalue of the pencil (G − HᵀH/M, G + Λ).
    """
    ridges = member_ridges(alphas, len(Hs))
    designs = [Design.of(H, np.zeros(len(H))) for H in Hs]
    # In these coordinates G + Λ is the identity, and the pencil is one symmetric matrix.
    Qs = [matmul(d.dense(), d.inverse_root(a)) for d, a in zip(designs, ridges, strict=True)]
    gram, widths = upper_gram(np.hstack(Qs)), [Q.shape[1] for Q in Qs]
    spread = mixed_gram(gram, widths, 0.0) - gram / len(Hs)
    mu = linalg.eigvalsh(spread, lower=False).max(initial=0.0)
    return float(1 / mu) if mu > 0 else np.inf
