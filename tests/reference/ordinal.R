# Polychoric and polyserial correlations, and the adjusted tests.
source("tests/reference/common.R")

latent <- function(x, ordered = names(x), ...) plain(suppressWarnings(lavCor(x, ordered = ordered, cor.smooth = FALSE, ...)))
bfi <- sets$bfi
mixed <- sets$holzinger
for (item in c("x2", "x4", "x5", "x9")) mixed[[item]] <- floor(mixed[[item]] / 2)
pair <- function(counts, rows) {
  cells <- expand.grid(b = seq_len(length(counts) / rows), a = seq_len(rows))
  list(counts = counts, rows = rows, rho = latent(cells[rep(seq_along(counts), counts), ])[1, 2])
}

measures <- function(fit) {
  names <- c("chisq", "df", "rmsea", "cfi", "tli")
  setNames(as.list(fitMeasures(fit, paste0(names, ".scaled"))), names)
}
five <- paste(sapply(c("A", "C", "E", "N", "O"), function(s) paste(s, "=~", paste0(s, 1:5, collapse = " + "))), collapse = "\n")
constrained <- function(...) cfa(five, bfi, ordered = TRUE, estimator = "ULSMV", std.lv = TRUE, ...)
oblique <- constrained()
loadings <- subset(parameterEstimates(oblique), op == "=~")

store(list(
  bfi = latent(bfi), bfi_gaps = latent(bfi_gaps, missing = "pairwise"), binary = latent(as.data.frame(1 * (bfi > 4))),
  mixed = latent(mixed, c("x2", "x4", "x5", "x9")),
  tables = list(pair(c(94, 3, 3, 0), 2), pair(c(40, 10, 0, 50), 2), pair(c(480, 20, 15, 485), 2),
                pair(c(300, 12, 0, 9, 350, 11, 0, 14, 304), 3), pair(c(0, 20, 200, 30, 200, 25, 210, 15, 1), 3)),
  efa = measures(efa(bfi, nfactors = 5, ordered = TRUE, estimator = "ULSMV")[[1]]),
  cfa = c(list(model = five, est = abs(loadings$est), se = loadings$se), list(fit = measures(oblique))),
  difference = lavTestLRT(oblique, constrained(orthogonal = TRUE))[2, "Chisq diff"]
), "ordinal")
