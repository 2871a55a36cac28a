# Structural equation models as lavaan's cfa() fits them, with its marker rule. Run from the project's root.
# Set PREPARED to a folder to have the prepared data sets written there too.
source("tests/reference/common.R")

# The data. Everything derived is a formula of the row number i, from 1, or of the values.

background <- function(name) read.csv(file.path("tests/fixtures", paste0(name, "-background.csv")))

holzinger <- cbind(sets$holzinger, background("holzinger"))
i <- seq_len(nrow(holzinger))
holzinger$weight <- 0.5 + (i %% 7) / 4 + (holzinger$school == "Pasteur") / 2
holzinger$cluster <- (i - 1) %/% 6 + 1

holzinger_gaps <- holzinger
for (j in 2:9) holzinger_gaps[(i + 3 * j) %% (j + 7) == 0, j] <- NA
holzinger_gaps$x5[holzinger$x1 < 4.4 & i %% 2 == 0] <- NA

items <- c(paste0("A", 2:5), paste0("C", 1:4), paste0("N", 1:4))
bfi_pairwise <- cbind(bfi_gaps[items], background("bfi")[c("gender", "age")])[1:1200, ]
i <- seq_len(nrow(bfi_pairwise))
bfi_pairwise[items] <- lapply(bfi_pairwise[items], function(x) c(1, 1, 2, 2, 3, 4)[x])
bfi_pairwise[paste0("b", items)] <- lapply(bfi_pairwise[items], function(x) as.integer(x > 2))
bfi_pairwise$decades <- bfi_pairwise$age / 10
bfi_pairwise$weight <- 0.5 + (i %% 7) / 4 + (bfi_pairwise$gender == 1) / 2
bfi_pairwise$cluster <- (i - 1) %/% 10 + 1
bfi_cut <- na.omit(bfi_pairwise)
for (j in 1:12) bfi_pairwise[(i + 3 * j) %% (j + 7) == 0, c(items[j], paste0("b", items[j]))] <- NA

prepared <- list(holzinger = holzinger, holzinger_gaps = holzinger_gaps, bfi_cut = bfi_cut,
                 bfi_pairwise = bfi_pairwise, bfi = cbind(bfi_gaps[items], background("bfi"))[1:1200, ],
                 democracy = read.csv("tests/fixtures/democracy.csv"))
if (nzchar(Sys.getenv("PREPARED"))) for (name in names(prepared)) {
  write.csv(prepared[[name]], file.path(Sys.getenv("PREPARED"), paste0(name, ".csv")),
            row.names = FALSE, na = "", quote = FALSE)
}

# The models.

text <- function(...) paste(c(...), collapse = "\n")
three <- text("visual =~ x1 + x2 + x3", "textual =~ x4 + x5 + x6", "speed =~ x7 + x8 + x9")
loose <- text(three, "visual =~ x9", "x3 ~~ x5")
higher <- text(three, "g =~ visual + textual + speed")
bifactor <- text("g =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9", "textual =~ x4 + x5 + x6", "speed =~ x7 + x8 + x9")
paths <- text(three, "textual ~ visual", "speed ~ visual + textual")
mimic <- text(three, "visual ~ sex + ageyr", "textual ~ a*ageyr", "speed ~ b*textual + sex + ageyr", "ab := a*b")
observed <- text("visual =~ x1 + x2 + x3", "textual =~ x4 + x5 + x6", "x9 ~ a*visual + ageyr",
                 "x7 ~ b*x9 + c*visual", "textual ~ visual + ageyr", "indirect := a*b", "total := a*b + c")
single <- text("visual =~ x1 + x2 + x3", "textual =~ x4 + x5 + x6", "counting =~ x8", "capitals =~ x9",
               "x9 ~~ 0.3*x9", "x2 ~~ x3")
labelled <- text("visual =~ x1 + c(a, a)*x2 + c(b1, b2)*x3", "textual =~ x4 + c(1.1, NA)*x5 + x6",
                 "speed =~ x7 + c(d, d)*x8 + c(d, d)*x9", "x1 ~ c(m, m)*1", "visual ~ c(0, NA)*1", "gap := b1 - b2")
means <- text(three, "x1 ~ 0*1", "visual ~ 1", "x8 ~ m*1", "x9 ~ m*1", "x7 ~ 4.2*1")
democracy <- text("ind60 =~ x1 + x2 + x3", "dem60 =~ y1 + a*y2 + b*y3 + c*y4", "dem65 =~ y5 + a*y6 + b*y7 + c*y8",
                  "dem60 ~ d*ind60", "dem65 ~ e*ind60 + f*dem60", "y1 ~~ y5", "y2 ~~ y4 + y6", "y3 ~~ y7",
                  "y4 ~~ y8", "y6 ~~ y8", "indirect := d*f", "share := indirect/(indirect + e)")
agree <- "A =~ A2 + A3 + A4 + A5"
neurotic <- "N =~ N1 + N2 + N3 + N4"
two <- text(agree, neurotic)
traits <- text(agree, "C =~ C1 + C2 + C3 + C4", neurotic)
binary <- gsub("([ACN][1-5])", "b\\1", two)
conditional <- text(two, "A ~ a*gender + decades", "N ~ b*A + gender + decades", "N4 ~ gender", "ab := a*b")
mediated <- text(agree, "C1 ~ a*A + decades", "N1 ~ b*C1 + A + gender", "ab := a*b")
general <- text("g =~ A2 + A3 + A4 + A5 + N1 + N2 + N3 + N4", "N =~ N1 + N2 + N3 + N4")
thresholds <- text(two, "A3 | a*t1 + b*t2", "A5 | a*t1 + b*t2", "A5 ~*~ NA*A5", "N1 | -0.1*t1", "N1 ~~ N2")

# An ordinal case treats all its items as ordered, unless it says which.
case <- function(data, model, estimator, ...) {
  options <- list(estimator = estimator, ...)
  if (estimator %in% c("WLSMV", "ULSMV") && is.null(options$ordered)) {
    options$ordered <- intersect(lavNames(lavaanify(model, ngroups = 1)), c(items, paste0("b", items)))
  }
  if (!is.null(options[["group"]])) {
    options$group.label <- as.character(sort(unique(prepared[[data]][[options[["group"]]]])))
  }
  list(data = data, model = model, options = options)
}
schools <- function(data, model, estimator, ...) case(data, model, estimator, group = "school", ...)
genders <- function(data, model, estimator, ...) case(data, model, estimator, group = "gender", ...)
scalar <- c("loadings", "intercepts")
steps <- c("loadings", "thresholds")
everything <- c(scalar, "residuals", "lv.variances", "lv.covariances", "means")

cases <- list(
  ml_plain = case("holzinger", three, "ML"),
  ml_groups = schools("holzinger", three, "ML"),
  ml_partial = schools("holzinger", three, "ML", group.equal = scalar, group.partial = c("x3~1", "visual=~x2")),
  ml_labels = schools("holzinger", labelled, "ML"),
  ml_bifactor = case("holzinger", bifactor, "ML", orthogonal = TRUE),
  ml_democracy = case("democracy", democracy, "ML"),
  ml_observed = case("holzinger", observed, "ML"),
  ml_single = case("holzinger", single, "ML"),
  ml_weights = case("holzinger", three, "ML", sampling.weights = "weight"),
  ml_cluster = case("holzinger", three, "ML", cluster = "cluster"),
  mlm_plain = case("holzinger", three, "MLM"),
  mlm_groups = schools("holzinger", three, "MLM"),
  mlm_everything = schools("holzinger", three, "MLM", group.equal = everything),
  mlm_mimic = case("holzinger", mimic, "MLM"),
  mlm_bifactor = case("holzinger", bifactor, "MLM", orthogonal = TRUE),
  mlmv_groups = schools("holzinger", three, "MLMV"),
  mlmv_regressions = schools("holzinger", paths, "MLMV", group.equal = c("loadings", "regressions")),
  mlmv_democracy = case("democracy", democracy, "MLMV"),
  mlmv_higher_means = case("holzinger", text(higher, "x1 ~ 0*1", "visual ~ 1"), "MLMV"),
  mlr_plain = case("holzinger", three, "MLR"),
  mlr_loose = case("holzinger", loose, "MLR"),
  mlr_means = case("holzinger", means, "MLR"),
  mlr_higher_groups = schools("holzinger", higher, "MLR"),
  mlr_higher_scalar = schools("holzinger", text(higher, "g ~ c(0, 0)*1"), "MLR", group.equal = scalar),
  mlr_observed = case("holzinger", observed, "MLR"),
  mlr_weights_groups = schools("holzinger", three, "MLR", sampling.weights = "weight", group.equal = "loadings"),
  mlr_cluster = case("holzinger", mimic, "MLR", cluster = "cluster"),
  fiml_plain = case("holzinger_gaps", three, "ML", missing = "ml"),
  fiml_scalar = schools("holzinger_gaps", three, "ML", missing = "ml", group.equal = scalar),
  fiml_groups = schools("holzinger_gaps", three, "ML", missing = "ml"),
  fiml_mimic = case("holzinger_gaps", mimic, "ML", missing = "ml"),
  fimlr_plain = case("holzinger_gaps", three, "MLR", missing = "ml"),
  fimlr_loose = case("holzinger_gaps", loose, "MLR", missing = "ml"),
  fimlr_means = case("holzinger_gaps", means, "MLR", missing = "ml"),
  fimlr_bfi_strict = genders("bfi", two, "MLR", missing = "ml", group.equal = c(scalar, "residuals")),
  fimlr_observed = case("holzinger_gaps", observed, "MLR", missing = "ml"),
  fimlr_weights = case("holzinger_gaps", single, "MLR", missing = "ml", sampling.weights = "weight"),
  fimlr_survey = case("holzinger_gaps", higher, "MLR", missing = "ml", sampling.weights = "weight",
                      cluster = "cluster"),
  wlsmv_plain = case("bfi_cut", two, "WLSMV"),
  wlsmv_tied = case("bfi_cut", text("A =~ A2 + a*A3 + a*A4 + a*A5", neurotic), "WLSMV"),
  wlsmv_thresholds = case("bfi_cut", thresholds, "WLSMV"),
  wlsmv_groups = genders("bfi_cut", two, "WLSMV"),
  wlsmv_equal_delta = genders("bfi_cut", two, "WLSMV", group.equal = steps),
  wlsmv_equal_theta = genders("bfi_cut", two, "WLSMV", group.equal = c(steps, "intercepts"),
                              parameterization = "theta", group.partial = "N4|t1"),
  wlsmv_higher = case("bfi", text(traits, "g =~ A + C + N"), "WLSMV"),
  wlsmv_binary = case("bfi_cut", binary, "WLSMV", parameterization = "theta"),
  wlsmv_covariates = case("bfi_cut", conditional, "WLSMV"),
  wlsmv_mediator = case("bfi_cut", mediated, "WLSMV", parameterization = "theta"),
  wlsmv_mixed = case("bfi_cut", text(two, "C =~ C1"), "WLSMV", ordered = paste0("A", 2:5)),
  wlsmv_pairwise = case("bfi_pairwise", two, "WLSMV", missing = "pairwise"),
  wlsmv_weights = case("bfi_cut", two, "WLSMV", sampling.weights = "weight"),
  wlsmv_cluster = case("bfi_cut", two, "WLSMV", cluster = "cluster"),
  ulsmv_plain = case("bfi_cut", two, "ULSMV"),
  ulsmv_bifactor = case("bfi_cut", text(general, "N1 ~~ N2"), "ULSMV", orthogonal = TRUE),
  ulsmv_residuals = case("bfi_cut", text(two, "N1 ~~ N2", "N3 ~~ N4"), "ULSMV"),
  ulsmv_binary_groups = genders("bfi_pairwise", binary, "ULSMV", missing = "pairwise"),
  ulsmv_strict_theta = genders("bfi_cut", neurotic, "ULSMV", parameterization = "theta",
                               group.equal = c(steps, "intercepts", "residuals")),
  ulsmv_mixed_covariates = case("bfi_pairwise", conditional, "ULSMV", missing = "pairwise",
                                ordered = paste0("N", 1:4))
)

# Each pair is the freer model, then the one nested in it.
pairs <- list(
  c("ml_groups", "ml_partial"), c("mlm_groups", "mlm_everything"), c("mlmv_groups", "mlmv_regressions"),
  c("mlr_higher_groups", "mlr_higher_scalar"), c("fiml_groups", "fiml_scalar"), c("fimlr_loose", "fimlr_plain"),
  c("mlr_loose", "mlr_plain"), c("wlsmv_groups", "wlsmv_equal_delta"), c("wlsmv_plain", "wlsmv_tied"),
  c("ulsmv_residuals", "ulsmv_plain")
)

# Fitting and storing.

# lavaan's own tolerance is the tightest at which nlminb reliably reports convergence, so check the gradient.
fit_case <- function(case) {
  warnings <- character()
  arguments <- c(list(case$model, prepared[[case$data]]), case$options)
  if (identical(case$options$missing, "ml")) arguments$em.h1.args <- list(tol = 1e-10, max_iter = 10000)
  fit <- withCallingHandlers(do.call("cfa", arguments), warning = function(w) {
    warnings <<- c(warnings, gsub("\\s+", " ", conditionMessage(w)))
    invokeRestart("muffleWarning")
  })
  stopifnot(lavInspect(fit, "converged"), max(abs(lavInspect(fit, "optim")$dx)) < 2e-5)
  list(fit = fit, warnings = unique(warnings))
}

short <- function(x) if (is.double(x)) signif(round(x, 12), 7) else x
columns <- function(table) lapply(table, function(x) I(short(as.vector(x))))

describe <- function(fit) {
  table <- parTable(fit)
  table <- table[table$op != "==", c("lhs", "op", "rhs", "group", "label", "free", "est", "se")]
  standard <- standardizedSolution(fit)
  stopifnot(identical(paste(table$lhs, table$op, table$rhs), paste(standard$lhs, standard$op, standard$rhs)))
  table$std.all <- standard$est.std
  table$std.se <- standard$se
  indices <- suppressWarnings(modindices(fit))
  if (is.null(indices[["group"]])) indices$group <- rep(1L, nrow(indices))
  indices <- head(indices[order(-indices$mi), c("lhs", "op", "rhs", "group", "mi", "epc", "sepc.all")], 10)
  r2 <- lavInspect(fit, "rsquare", drop.list.single.group = FALSE)
  list(nobs = I(lavInspect(fit, "nobs")), fit = as.list(short(unclass(fitMeasures(fit)))),
       parameters = columns(table), r2 = unname(lapply(r2, function(x) as.list(short(unclass(x))))),
       modindices = columns(indices))
}

record <- function(case, run) {
  lists <- names(case$options) %in% c("group.equal", "group.partial", "group.label", "ordered")
  case$options[lists] <- lapply(case$options[lists], I)
  c(case, list(warnings = I(run$warnings)), describe(run$fit))
}

difference <- function(pair) {
  free <- runs[[pair[1]]]$fit
  nested <- runs[[pair[2]]]$fit
  scaled <- cases[[pair[1]]]$options$estimator != "ML"
  how <- if (scaled) list(method = "satorra.2000", A.method = "delta", scaled.shifted = TRUE)
  test <- do.call("lavTestLRT", c(list(quote(free), quote(nested)), how))
  list(free = pair[1], nested = pair[2], scaled = scaled, chisq = short(test[2, "Chisq diff"]),
       df = test[2, "Df diff"], pvalue = signif(test[2, "Pr(>Chisq)"], 7))
}

runs <- lapply(cases, fit_case)
store(list(cases = Map(record, cases, runs), pairs = lapply(pairs, difference)), "models")
