# Shared by the scripts that write the stored reference values. Run them from the project's root.
suppressMessages({library(psych); library(GPArotation); library(lavaan); library(jsonlite)})

bfi_gaps <- read.csv("tests/fixtures/bfi.csv")
sets <- list(bfi = na.omit(bfi_gaps), holzinger = read.csv("src/efakit/api/examples/holzinger.csv"))
factors <- c(bfi = 5, holzinger = 3)

plain <- function(x) matrix(as.numeric(x), nrow(x))

# The lowest of several starts, converged far past GPArotation's default.
lowest <- function(A, method, oblique, normalize = FALSE, args = NULL, starts = 30) {
  set.seed(1)
  solver <- if (oblique) GPFoblq else GPForth
  runs <- lapply(0:starts, function(i) suppressWarnings(solver(
    A, Tmat = if (i) Random.Start(ncol(A)) else diag(ncol(A)), normalize = normalize,
    eps = 1e-8, maxit = 20000, method = method, methodArgs = args)))
  values <- sapply(runs, function(run) tail(run$Table[, 2], 1))
  best <- runs[[which.min(values)]]
  list(loadings = plain(best$loadings), phi = if (oblique) plain(best$Phi) else diag(ncol(A)),
       criterion = min(values))
}

store <- function(values, name) {
  values$versions <- lapply(c(psych = "psych", GPArotation = "GPArotation", lavaan = "lavaan"),
                            function(p) as.character(packageVersion(p)))
  write_json(values, file.path("tests/reference", paste0(name, ".json")), digits = I(10), auto_unbox = TRUE,
             pretty = TRUE)
}
