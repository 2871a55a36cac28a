# Rank correlations and full-information moments of data with missing answers.
source("tests/reference/common.R")

fiml <- lavCor(bfi_gaps, missing = "fiml", output = "sampstat", meanstructure = TRUE)
store(list(
  spearman = plain(cor(bfi_gaps, method = "spearman", use = "pairwise")),
  spearman_complete = plain(cor(sets$bfi, method = "spearman")),
  kendall = plain(cor(bfi_gaps[, 1:10], method = "kendall", use = "pairwise")),
  fiml = list(means = as.numeric(fiml$mean), covariances = plain(fiml$cov),
              correlations = plain(lavCor(bfi_gaps, missing = "fiml")))
), "gaps")
