# Standard errors of rotated solutions.
source("tests/reference/common.R")

errors <- function(x, k, ...) {
  set.seed(1)
  # lavaan's default, "bordered", strays from simulated errors by up to .006 on Holzinger.
  table <- standardizedSolution(efa(x, nfactors = k, rotation.se = "delta", ...)[[1]])
  loadings <- subset(table, op == "=~")
  pairs <- subset(table, op == "~~" & lhs != rhs & grepl("^f", lhs))
  phi <- matrix(0, k, k)
  phi[cbind(as.integer(sub("f", "", pairs$lhs)), as.integer(sub("f", "", pairs$rhs)))] <- pairs$se
  list(loadings = matrix(loadings$est.std, ncol = k), loadings_se = matrix(loadings$se, ncol = k), phi_se = phi + t(phi))
}

store(list(
  holzinger = list(oblimin = errors(sets$holzinger, 3, rotation = "oblimin"),
                   varimax = errors(sets$holzinger, 3, rotation = "varimax")),
  bfi = list(oblimin = errors(sets$bfi, 5, rotation = "oblimin"),
             robust = errors(sets$bfi, 5, rotation = "oblimin", estimator = "MLR"),
             ordinal = errors(sets$bfi, 5, rotation = "oblimin", ordered = TRUE, estimator = "ULSMV"))
), "errors")
