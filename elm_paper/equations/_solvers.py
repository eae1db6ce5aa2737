"""Three ways to solve A(κ) B = HᵀY: directly, by the paper's sweeps, by conjugate gradients."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._blas import Matrix, cholesky, matmul, solve_factored
from ._design import Design, Rows
from ._joint_by_rows import solve_by_rows, suits_rows
from ._penalty import mixed_gram, not_convex, spans
from ._ridge import solve_ridge

SOLVERS = ("auto", "direct", "alternating", "cg")

# The members' output weights, and the relative residual that they leave in the system.
Steps = Iterator[tuple[list[Matrix], float]]


class Ensemble:
    """Members that share rows and targets, and can be solved jointly at any κ."""

    def __init__(self, members: list[Design], alphas: Matrix) -> None:
        self.members, self.alphas = members, alphas
        self.M, self.n, self.Y = len(members), members[0].n, members[0].Y
        self.widths = [member.width for member in members]
        self.keep = all(member.keep for member in members)

    def solve(
        self, kappa: float, solver: str, tol: float, max_iter: int
    ) -> tuple[list[Matrix], int]:
        """The members' output weights, and the number of iterations (1 for a direct solve)."""
        if solver == "auto":
            solver = "cg" if self._cg_is_cheaper(kappa, tol, max_iter) else "direct"
        if solver == "direct" or kappa == 0 or self.M == 1:
            return self._direct(kappa), 1
        steps = self.sweeps(kappa) if solver == "alternating" else self._conjugate_gradients(kappa)
        next(steps)  # the start
        count, (Bs, residual) = 1, next(steps)
        while tol < residual < 1e100 and count < max_iter:
            count, (Bs, residual) = count + 1, next(steps)
        if not residual <= tol:
            warnings.warn(
                f"solver={solver!r} stopped after {count} iterations with a relative residual of "
                f"{residual:.1e}, above tol={tol:g}; raise max_iter, or use solver='direct'",
                ConvergenceWarning,
                stacklevel=3,
            )
        return Bs, count

    @cached_property
    def alone(self) -> list[Matrix]:
        return [solve_ridge(H, alpha) for H, alpha in zip(self.members, self.alphas, strict=True)]

    @cached_property
    def has_tiny_ridge(self) -> bool:
        return any(H.is_tiny(alpha) for H, alpha in zip(self.members, self.alphas, strict=True))

    def _cg_is_cheaper(self, kappa: float, tol: float, max_iter: int) -> bool:
        if kappa >= 1 or not self.keep or self.has_tiny_ridge:
            return False
        if suits_rows(self.members, self.alphas, kappa):  # it costs less than the preconditioner
            return False
        # Costs for each entry of H, in units of one flop of a large matrix product.
        iterations = 0.5 * np.log(2 / max(tol, 1e-16)) / np.sqrt(1 - kappa)
        size = min(self.n, sum(self.widths))
        direct = size * ("gram" not in vars(self)) + size**3 / (3 * self.n * sum(self.widths))
        return bool(2 * iterations < max_iter and iterations * (70 + 5 * self.Y.shape[1]) < direct)

    @cached_property
    def gram(self) -> Matrix:
        """The upper triangle of [H_1 … H_M]ᵀ[H_1 … H_M]."""
        gram, columns = np.zeros((sum(self.widths),) * 2, order="F"), spans(self.widths)
        for own, member in zip(columns, self.members, strict=True):
            gram[own, own] = member.gram
        for blocks in zip(*(member.blocks() for member in self.members), strict=True):
            for first, second in combinations(range(self.M), 2):
                gram[columns[first], columns[second]] += matmul(
                    blocks[first][1].T, blocks[second][1]
                )
        return gram

    def _direct(self, kappa: float) -> list[Matrix]:
        if kappa == 0 or self.M == 1:
            return self.alone
        if suits_rows(self.members, self.alphas, kappa):
            return solve_by_rows(self.members, self.alphas, kappa)
        if kappa <= 1 and (self.n < sum(self.widths) or self.has_tiny_ridge):
            roots, wide, alpha = self.as_one_ridge(kappa)
            theta = self.M / kappa * solve_ridge(wide, alpha)
            own = spans([P.shape[1] for P in roots])
            return [matmul(P, theta[rows]) for P, rows in zip(roots, own, strict=True)]
        A = mixed_gram(self.gram, self.widths, kappa)
        try:
            R = cholesky(A, np.repeat(self.alphas, self.widths), overwrite=True)
        except np.linalg.LinAlgError:
            raise not_convex(kappa, "the objective") from None
        B = solve_factored(R, np.vstack([member.moment for member in self.members]))
        return [B[own] for own in spans(self.widths)]

    def roots(self, gram_weight: float) -> list[Matrix]:
        pairs = zip(self.members, self.alphas, strict=True)
        return [member.inverse_root(alpha, gram_weight) for member, alpha in pairs]

    def as_one_ridge(self, kappa: float) -> tuple[list[Matrix], Design, float]:
        """The joint problem as one ridge fit, which is then solved in n × n form when it is wide.

        With B_m = P_m θ_m and P_m P_mᵀ = ((1−κ) H_mᵀH_m + α_m I)⁻¹, A(κ) becomes I + (κ/M) QᵀQ
        for Q = [H_1 P_1 … H_M P_M]: a fit on Q with ridge M/κ, well conditioned at any α_m.
        """
        if kappa < 1:
            roots, alpha = self.roots(1 - kappa), self.M / kappa
        else:  # E3. Here P_m = I/√α_m, rescaled so that a zero ridge is no division by zero.
            ridges = np.maximum(self.alphas, 1e-16 * self.alphas.max())
            ratios = ridges.min() / ridges if ridges.any() else np.ones(self.M)
            roots = [np.sqrt(r) * np.eye(L) for r, L in zip(ratios, self.widths, strict=True)]
            alpha = self.M * ridges.min()
        # Members of constant nodes alone leave no direction to fit.
        roots = [P if P.size else np.zeros((len(P), 1)) for P in roots]

        def source(rows: Rows, width: int) -> Matrix:
            pairs = zip(self.members, roots, strict=True)
            if kappa == 1:  # each P is a multiple of I
                return np.hstack([member.rows(rows) * P[0, 0] for member, P in pairs])
            return np.hstack([matmul(member.rows(rows), P) for member, P in pairs])

        wide = Design(source, sum(P.shape[1] for P in roots), self.Y, keep=self.keep)
        wide.base_leverage = self.members[0].base_leverage
        return roots, wide, alpha

    def _step_roots(self, kappa: float) -> list[Matrix]:
        """Roots of the inverses of A(κ)'s diagonal blocks: the matrices that B9 inverts."""
        try:
            return self.roots(1 - kappa / self.M * (self.M - 1))
        except np.linalg.LinAlgError:
            raise not_convex(kappa, "a member's step") from None

    def sweeps(self, kappa: float) -> Steps:
        """Algorithm 1: B9 for each member in turn, over and over."""
        gamma, roots, Bs = kappa / self.M, self._step_roots(kappa), list(self.alone)
        F = np.array([member.times(B) for member, B in zip(self.members, Bs, strict=True)])

        def best_response(m: int) -> Matrix:
            target = self.Y - gamma * (F.sum(axis=0) - F[m])
            return matmul(roots[m].T, self.members[m].transposed_times(target))

        size = np.linalg.norm(self._whitened_moment(roots)) or 1.0
        yield list(Bs), np.inf
        while True:
            thetas = []
            for m, member in enumerate(self.members):
                thetas.append(best_response(m))
                Bs[m] = matmul(roots[m], thetas[m])
                F[m] = member.times(Bs[m])
            # What a member would still change is its part of the system's residual.
            changes = [best_response(m) - thetas[m] for m in range(self.M - 1)]
            yield list(Bs), float(np.sqrt(sum(np.sum(change**2) for change in changes)) / size)

    def _whitened_moment(self, roots: list[Matrix]) -> Matrix:
        pairs = zip(self.members, roots, strict=True)
        return np.vstack([matmul(P.T, member.moment) for member, P in pairs])

    def _conjugate_gradients(self, kappa: float) -> Steps:
        """Conjugate gradients, an output at a time, preconditioned by each member's own factor."""
        roots = self._step_roots(kappa)
        own = spans([P.shape[1] for P in roots])

        def weights(theta: Matrix) -> list[Matrix]:
            return [matmul(P, theta[rows]) for P, rows in zip(roots, own, strict=True)]

        def times_A(theta: Matrix) -> Matrix:
            Bs = weights(theta)
            pulls = [np.zeros_like(B) for B in Bs]
            for blocks in zip(*(member.blocks() for member in self.members), strict=True):
                F = [matmul(H, B) for (_, H), B in zip(blocks, Bs, strict=True)]
                total = sum(F)
                for pull, (_, H), F_m in zip(pulls, blocks, F, strict=True):
                    pull += matmul(H.T, total - F_m)
            coupling = [matmul(P.T, pull) for P, pull in zip(roots, pulls, strict=True)]
            return theta + kappa / self.M * np.vstack(coupling)

        def ratio(top: Matrix, bottom: Matrix) -> Matrix:
            return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)

        residual = self._whitened_moment(roots)
        theta, direction = np.zeros_like(residual), residual
        start = squares = np.sum(residual**2, axis=0)
        while True:
            yield weights(theta), float(np.sqrt(ratio(squares, start).max()))
            image = times_A(direction)
            step = ratio(squares, np.sum(direction * image, axis=0))
            theta, residual = theta + step * direction, residual - step * image
            previous, squares = squares, np.sum(residual**2, axis=0)
            direction = residual + ratio(squares, previous) * direction
