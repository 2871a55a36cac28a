# Times the installed R peers on one job. Called by run.py:
#   Rscript peers.R FOLDER KIND N_FACTORS COUNT THREADS
# FOLDER holds input.bin. Each peer's time and answer go to FOLDER/peers.json.
arguments <- commandArgs(TRUE)
folder <- arguments[1]
k <- as.integer(arguments[3]); count <- as.integer(arguments[4]); threads <- as.integer(arguments[5])

file <- file(file.path(folder, "input.bin"), "rb")
shape <- readBin(file, "double", 2)
x <- matrix(readBin(file, "double", prod(shape)), shape[1])
close(file)
colnames(x) <- paste0("x", seq_len(ncol(x)))

efatools <- function(name) get(name, asNamespace("EFAtools"))
gpa <- function(solver) solver(x, randomStarts = count)$loadings

scales <- function() paste(
  sapply(1:k, function(j) paste0("F", j, " =~ ", paste0("x", 5 * j - 4:0, collapse = " + "))), collapse = "\n")

# magmaan estimates first, and leaves the errors, the test and the indices to further calls.
magmaan_steps <- list(
  ML = function(core, rows) {
    fit <- magmaan::magmaan(scales(), rows)
    core$inference_vcov(core$inference_information_expected(fit), fit)
    magmaan::fit_measures(fit)$chisq
  },
  MLM = function(core, rows) {
    fit <- magmaan::magmaan(scales(), rows)
    vcov(fit, data = rows)
    plain <- magmaan::fit_measures(fit)
    u <- core$infer_build_u_factor_parts(fit$partable, core$fit_sample_stats(fit), fit$theta)
    gamma <- core$infer_reduced_gamma_sample(u, core$infer_casewise_contributions(fit$partable, x), fit$nobs)
    core$infer_satorra_bentler(plain$chisq, plain$df, core$infer_ugamma_eigenvalues(gamma))$chi2_scaled
  },
  WLSMV = function(core, rows) {
    fit <- magmaan::magmaan(scales(), as.data.frame(lapply(rows, ordered)), "DWLS", ordered = names(rows))
    core$robust_ordinal(fit, fit$ordinal_stats)$scaled_shifted$chi2_adj
  },
  MLR = function(core, rows) {
    core$estimate_fiml_robust_mlr(magmaan::magmaan(scales(), rows, "FIML", meanstructure = TRUE))$chisq_scaled
  })

constrained <- function(estimator, ...) list(
  "magmaan" = function() magmaan_steps[[estimator]](magmaan::magmaan_core, as.data.frame(x)),
  "lavaan" = function() {
    fit <- lavaan::cfa(scales(), as.data.frame(x), std.lv = TRUE, estimator = estimator, ...)
    if (estimator != "MLR") lavaan::fitMeasures(fit)  # under FIML they would take minutes more
    tail(lavaan::lavInspect(fit, "test"), 1)[[1]]$stat[1]
  })

# A peer's name starts with its package.
jobs <- list(
  minres = list(
    "EFAtools core" = function() efatools(".fit_uls")(x, k)$loadings,
    "psych" = if (ncol(x) <= 500) function() psych::fac(x, k, rotate = "none", scores = "none")$loadings),
  oblimin = list(
    "EFAtools core" = function() efatools(".rotate_oblimin")(
      x, normalize = FALSE, random_starts = count, screen_keep = count, triage_maxit = 1000)$loadings,
    "bifactor" = function() bifactor::rotate(x, "oblimin", random_starts = count, cores = threads)$lambda,
    "GPArotation" = function() gpa(GPArotation::oblimin)),
  ml = list(
    "EFAtools core" = function() efatools(".fit_ml")(x, k, "psych")$loadings,
    "fad" = function() fad::fad(covmat = x, factors = k, n.obs = 2000, rotation = "none")$loadings,
    "stats factanal" = function() factanal(covmat = x, factors = k, rotation = "none")$loadings),
  geomin = list(
    "EFAtools core" = function() efatools(".rotate_geomin_oblq")(
      x, normalize = FALSE, random_starts = count, screen_keep = count, triage_maxit = 1000)$loadings,
    "bifactor" = function() bifactor::rotate(x, "geomin", random_starts = count, cores = threads)$lambda,
    "GPArotation" = function() gpa(GPArotation::geominQ)),
  polychoric = list(
    "EGAnet C kernel" = function() matrix(.Call(
      "r_polychoric_correlation_matrix", as.integer(x), 0L, 0, nrow(x), ncol(x), PACKAGE = "EGAnet"), ncol(x)),
    "bifactor" = function() bifactor::polyfast(x, cores = threads)$correlation,
    "lavaan" = if (ncol(x) <= 25) function() lavaan::lavCor(as.data.frame(x), ordered = colnames(x))),
  parallel = list(
    "EFAtools" = function() {
      found <- EFAtools::efa_parallel(x, n_datasets = count, eigen_type = c("PCA", "SMC"))
      found$results[[1]]$references[[1]]
    }),
  bootstrap = list(
    "EFAtools" = function() EFAtools::efa_fit(
      x, k, estimator = "ULS", rotation = "oblimin", se = "np-boot", b_boot = count)$unrot_loadings),
  wide = list(
    "fad" = function() fad::fad(x, k, rotation = "none")$loadings),
  cfa_ml = constrained("ML"),
  cfa_mlm = constrained("MLM"),
  cfa_wlsmv = constrained("WLSMV", ordered = TRUE),
  cfa_mlr = constrained("MLR", missing = "ml"),
  efa = list(
    "EFAtools" = function() EFAtools::efa_fit(x, k, estimator = "ULS", rotation = "oblimin")$unrot_loadings,
    "psych" = function() with(psych::fa(x, k, scores = "none"), loadings %*% t(chol(Phi))))
)

milliseconds <- function(run) {
  started <- Sys.time(); run(); 1000 * as.numeric(Sys.time() - started, units = "secs")
}

measure <- function(name, run) {
  if (!requireNamespace(sub(" .*", "", name), quietly = TRUE)) return(list(installed = FALSE))
  times <- milliseconds(function() answer <<- run())
  if (times < 5000) {
    # R's first calls are slowed by compiling and by collecting garbage, so short jobs get many.
    times <- c()
    while (length(times) < 3 || (sum(times) < 2000 && length(times) < 3000)) times <- c(times, milliseconds(run))
  }
  answer <- as.matrix(answer)
  list(installed = TRUE, ms = median(times), answer = matrix(as.numeric(answer), nrow(answer)))
}

peers <- Filter(Negate(is.null), jobs[[arguments[2]]])
results <- suppressMessages(suppressWarnings(Map(measure, names(peers), peers)))
jsonlite::write_json(results, file.path(folder, "peers.json"), digits = NA, auto_unbox = TRUE)
