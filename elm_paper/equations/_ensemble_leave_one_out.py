"""Exact leave-one-out residuals of a jointly fitted ensemble (E4)."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import blas, lapack

from ._blas import Matrix, cholesky, matmul, solve_factored, symmetric, upper_gram
from ._joint_by_rows import smoother, suits_rows
from ._leave_one_out import left_out_residuals
from ._penalty import spans
from ._solvers import Ensemble

_SINGULAR = 1e-10  # a row's M × M matrix with a smaller eigenvalue is mostly round-off


def ensemble_residuals(ensemble: Ensemble, kappa: float) -> Matrix:
    """(n, c) residuals, each times its row's √w; infinite where round-off hides the answer."""
    M = ensemble.M
    if kappa == 0 or M == 1:
        pairs = zip(ensemble.members, ensemble.alphas, strict=True)
        return np.mean([left_out_residuals(member, alpha) for member, alpha in pairs], axis=0)
    if kappa == 1:
        return left_out_residuals(*ensemble.as_one_ridge(kappa)[1:])
    influence, F = _influence(ensemble, kappa)

    omega = (1 - kappa) * np.eye(M) + kappa / M
    slack = (1 - ensemble.members[0].base_leverage)[:, None, None] * np.eye(M)
    root = np.linalg.cholesky(omega)
    sound = np.linalg.eigvalsh(slack - root.T @ influence @ root)[:, 0] > _SINGULAR
    fitted_residuals = (ensemble.Y - F).transpose(1, 0, 2)
    residuals = np.full(ensemble.Y.shape, np.inf)
    left_out = np.linalg.solve((slack - influence @ omega)[sound], fitted_residuals[sound])
    residuals[sound] = left_out.mean(axis=1)
    return residuals


def _influence(ensemble: Ensemble, kappa: float) -> tuple[Matrix, Matrix]:
    """Each D_i A⁻¹ D_iᵀ (n, M, M) and the members' fits (M, n, c), by the cheapest route."""
    if suits_rows(ensemble.members, ensemble.alphas, kappa):
        pairs = zip(ensemble.members, ensemble.alphas, strict=True)
        T = [symmetric(smoother(member, alpha, kappa)[0]) for member, alpha in pairs]
        return _by_rows(T, ensemble.Y, ensemble.M / kappa)
    roots, wide, alpha = ensemble.as_one_ridge(kappa)
    Q, own = wide.dense(), spans([P.shape[1] for P in roots])
    if wide.n >= wide.width:
        return _by_nodes(Q, own, ensemble.Y, alpha)
    return _by_rows([symmetric(upper_gram(Q[:, columns].T)) for columns in own], ensemble.Y, alpha)


def _by_nodes(Q: Matrix, own: list[slice], Y: Matrix, alpha: float) -> tuple[Matrix, Matrix]:
    """From the inverse of A = I + QᵀQ/α."""
    inverse = alpha * symmetric(lapack.dpotri(cholesky(upper_gram(Q), alpha, overwrite=True))[0])
    theta = matmul(inverse, matmul(Q.T, Y))
    influence = np.empty((len(Q), len(own), len(own)))
    for m, k in combinations_with_replacement(range(len(own)), 2):
        through = matmul(Q[:, own[m]], inverse[own[m], own[k]])
        influence[:, m, k] = influence[:, k, m] = np.einsum("ij,ij->i", through, Q[:, own[k]])
    return influence, np.array([matmul(Q[:, columns], theta[columns]) for columns in own])


def _by_rows(T: list[Matrix], Y: Matrix, alpha: float) -> tuple[Matrix, Matrix]:
    """The same in n × n matrices, by Woodbury's identity.

    With T_m = Q_m Q_mᵀ and C = αI + Σ T_m, entry (m, k) is δ_mk (T_m)_ii − (T_m C⁻¹ T_k)_ii.
    """
    R = cholesky(np.sum(T, axis=0), alpha, overwrite=True)
    dual = alpha * solve_factored(R, Y)
    halves = [blas.dtrsm(1.0, R, T_m, side=1) for T_m in T]
    influence = np.empty((len(Y), len(T), len(T)))
    for m, k in combinations_with_replacement(range(len(T)), 2):
        influence[:, m, k] = influence[:, k, m] = -np.einsum("ij,ij->i", halves[m], halves[k])
    for m, T_m in enumerate(T):
        influence[:, m, m] += T_m.diagonal()
    return influence, np.array([matmul(T_m, dual) for T_m in T])
