# Factor scores, omega and alpha from psych.
source("tests/reference/common.R")

store(Map(function(x, k) {
  unrotated <- fa(x, k, rotate = "none", fm = "minres")
  best <- lowest(plain(unrotated$loadings), "oblimin", TRUE, starts = 3)
  methods <- c(regression = "Thurstone", bartlett = "Bartlett", ten_berge = "tenBerge", anderson_rubin = "Anderson")
  found <- lapply(methods, function(m) factor.scores(x, best$loadings, Phi = best$phi, method = m, Grice = TRUE))
  o <- suppressWarnings(omega(x, k, plot = FALSE))
  list(loadings = best$loadings, phi = best$phi,
       scores = lapply(found, function(f) plain(f$scores[1:20, ])),
       omega_total = o$omega.tot, omega_hierarchical = o$omega_h, alpha = o$alpha,
       reversed = I(names(x)[o$key < 0]),
       determinacy = sqrt(diag(t(best$loadings %*% best$phi) %*% solve(cor(x), best$loadings %*% best$phi))),
       first_alpha = psych::alpha(x[, 1:(if (k == 5) 5 else 3)], check.keys = TRUE, warnings = FALSE)$total$std.alpha)
}, sets, factors), "scores")
