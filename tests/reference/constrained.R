# Constrained models.
source("tests/reference/common.R")

three <- "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
five <- paste(sapply(c("A", "C", "E", "N", "O"), function(s) paste(s, "=~", paste0(s, 1:5, collapse = " + "))), collapse = "\n")
models <- list(
  holzinger_oblique = list("holzinger", three, FALSE),
  holzinger_orthogonal = list("holzinger", three, TRUE),
  holzinger_extended = list("holzinger", paste(three, "visual =~ x9", "x1 ~~ x4", "x2 ~~ x7", sep = "\n"), FALSE),
  holzinger_fixed = list("holzinger", "visual =~ 0.9*x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9\nx5 ~~ 0.5*x5\nvisual ~~ 0.4*speed", FALSE),
  holzinger_marker = list("holzinger", "visual =~ 1*x1 + x2 + x3\ntextual =~ 1*x4 + x5 + x6\nvisual ~~ NA*visual\ntextual ~~ NA*textual", FALSE),
  bfi_oblique = list("bfi", five, FALSE),
  bfi_orthogonal = list("bfi", five, TRUE),
  bfi_bifactor = list("bfi", paste("G =~", paste(names(bfi_gaps), collapse = " + "), "\n", five), TRUE))

measures <- c("chisq", "df", "pvalue", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper", "cfi", "tli", "srmr", "logl", "aic", "bic")
store(lapply(models, function(m) {
  # Gauss-Newton steps converge further than the default optimiser does.
  fit <- cfa(m[[2]], sets[[m[[1]]]], std.lv = TRUE, orthogonal = m[[3]], optim.method = "GN",
             gn.args = list(max_iter = 2000, tol_g = 1e-11, tol_x = 1e-11))
  standardised <- standardizedSolution(fit)
  list(data = m[[1]], model = m[[2]], orthogonal = m[[3]], fit = as.list(fitMeasures(fit, measures)),
       parameters = as.list(cbind(parameterEstimates(fit)[c("lhs", "op", "rhs", "est", "se")], std = standardised$est.std, std_se = standardised$se)),
       modification = as.list(head(modindices(fit, sort. = TRUE)[c("lhs", "op", "rhs", "mi", "epc")], 20)))
}), "constrained")
