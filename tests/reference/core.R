# MINRES, oblimin, varimax, promax and fit.
source("tests/reference/common.R")

from_transform <- function(A, pattern) {
  inverse <- solve(qr.solve(A, pattern))
  list(loadings = plain(pattern), phi = inverse %*% t(inverse))
}

solve_set <- function(x, k) {
  fit <- fa(x, k, fm = "minres", rotate = "none")
  A <- plain(fit$loadings)
  varimax <- lowest(A, "varimax", FALSE, normalize = TRUE)
  V <- varimax$loadings
  lengths <- sqrt(rowSums(V^2))
  list(
    unrotated = A, communalities = unname(fit$communality),
    chi_square_bartlett = fit$STATISTIC, p_value_bartlett = fit$PVAL, df = fit$dof,
    discrepancy = fit$objective,
    rotations = list(
      oblimin = lowest(A, "oblimin", TRUE),
      oblimin_kaiser = lowest(A, "oblimin", TRUE, normalize = TRUE),
      oblimin_negative = lowest(A, "oblimin", TRUE, args = list(gam = -0.5)),
      oblimin_positive = lowest(A, "oblimin", TRUE, args = list(gam = 0.3)),
      varimax = varimax,
      varimax_raw = lowest(A, "varimax", FALSE),
      # Starting these at the converged varimax takes stats::varimax's loose stop out of play.
      promax = from_transform(A, plain(stats::promax(V)$loadings)),
      promax_cubic = from_transform(A, plain(stats::promax(V, m = 3)$loadings)),
      promax_psych = from_transform(A, plain(Promax(V / lengths)$loadings) * lengths)))
}

values <- Map(solve_set, sets, factors)
values$bfi_pairwise <- list(unrotated = plain(fa(bfi_gaps, 5, fm = "minres", rotate = "none")$loadings))

measures <- c("chisq", "df", "pvalue", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper", "cfi", "tli",
              "srmr", "logl", "aic", "bic")
for (name in names(sets)) {
  fit <- efa(sets[[name]], nfactors = factors[[name]], rotation = "varimax")[[1]]
  standardised <- lavInspect(fit, "std")
  values[[name]]$lavaan <- list(
    loadings = plain(standardised$lambda), uniquenesses = unname(diag(standardised$theta)),
    fit = as.list(fitMeasures(fit, measures)))
}
store(values, "core")
