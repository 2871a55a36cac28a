# The moments that lavaan's WLSMV fits, and their Gamma. test_latent.py builds the same data.
source("tests/reference/common.R")

i <- 1:600
answers <- bfi_gaps[i, ]
answers[is.na(answers)] <- 3
complete <- with(answers, data.frame(
  o1 = c(1, 1, 2, 2, 3, 4)[A2], o2 = (A3 + 1) %/% 2, o3 = c(1, 1, 1, 2, 2, 3)[N1], o4 = (N2 + 1) %/% 2,
  b1 = 1 * (A2 > 4), b2 = 1 * (A5 > 3), b3 = 1 * (E2 > 4), rare = 1 * (A2 + A3 + A4 > 17),
  c1 = A4 + A5 / 2 + sin(i), c2 = E3 + E4 + cos(i)))
gaps <- complete
for (j in seq_along(gaps)) gaps[(i + j * (1 + i %/% 11 %% 10)) %% 11 == 0, j] <- NA
background <- with(answers, data.frame(
  x1 = E5 + (i %% 5) / 3, x2 = 1 * (N3 > 3), weight = .5 + (i %% 7) / 4 + .5 * (A1 > 2)))

case <- function(items, pairwise = FALSE, weighted = FALSE, covariates = FALSE) {
  model <- paste("f =~", paste(items, collapse = " + "))
  if (covariates) model <- c(model, "f ~ x1 + x2")
  # The default start fails when gaps, weights and covariates meet.
  fit <- sem(model, cbind(if (pairwise) gaps else complete, background), estimator = "WLSMV",
             ordered = items[!startsWith(items, "c")], missing = if (pairwise) "pairwise" else "listwise",
             sampling.weights = if (weighted) "weight", start = "simple", do.fit = FALSE)
  stopifnot(identical(lavNames(fit, "ov.nox"), items))
  moments <- lavInspect(fit, "wls.obs")
  gamma <- plain(lavInspect(fit, "gamma"))
  # lavaan lists the slopes covariate by covariate.
  order <- seq_along(moments)
  slopes <- grep("~x", names(moments))
  order[slopes] <- t(matrix(slopes, length(items)))
  list(items = items, pairwise = pairwise, weighted = weighted, covariates = covariates,
       vector = as.numeric(moments)[order],
       gamma = signif(gamma[order, order][lower.tri(gamma, diag = TRUE)], 8))
}

ordinal <- c("o1", "o2", "o3", "o4")
mixed <- c("o1", "c1", "b2", "c2", "o3")
store(list(cases = list(
  ordinal = case(ordinal),
  binary = case(c("b1", "b2", "b3")),
  empty_cell = case(c("b1", "rare", "b3")),
  weighted_empty_cell = case(c("b1", "rare", "b3"), weighted = TRUE),
  gaps = case(ordinal, pairwise = TRUE),
  weights = case(ordinal, weighted = TRUE),
  mixed = case(mixed),
  mixed_gaps_weights = case(mixed, pairwise = TRUE, weighted = TRUE),
  covariates = case(ordinal, covariates = TRUE),
  everything = case(mixed, pairwise = TRUE, weighted = TRUE, covariates = TRUE)
)), "latent")
