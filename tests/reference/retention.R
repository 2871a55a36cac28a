source("tests/reference/common.R")

criteria <- function(answers) {
  R <- cor(answers); n <- nrow(answers)
  ekc <- suppressMessages(EFAtools::efa_ekc(R, N = n))
  list(map = suppressWarnings(vss(R, n = 8, n.obs = n, rotate = "none", plot = FALSE))$map,
       ekc = ekc$results[[1]]$reference, ekc_factors = unname(ekc$n_factors[1]))
}
store(lapply(sets, criteria), "retention")
