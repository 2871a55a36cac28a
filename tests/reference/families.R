# Every rotation criterion, the other extraction methods, Schmid-Leiman and the presets.
source("tests/reference/common.R")

rotations <- function(x, k) {
  A <- plain(fa(x, k, rotate = "none")$loadings); p <- nrow(A)
  V <- lowest(A, "varimax", FALSE)$loadings
  target <- ifelse(abs(V) > 0.35, 0.7 * sign(V), 0); zeros <- 1 * (target == 0)
  options <- list(
    equamax = list("cf", list(kappa = k / (2 * p))), parsimax = list("cf", list(kappa = (k - 1) / (p + k - 2))),
    crawford_ferguson = list("cf", list(kappa = 0.3)), geomin = list("geomin", NULL),
    infomax = list("infomax", NULL), bentler = list("bentler", NULL), oblimin = list("oblimin", NULL),
    bifactor = list("bifactor", NULL), bigeomin = list("bigeomin", NULL),
    simplimax = list("simplimax", list(k = p * (k - 1))),
    target = list("target", list(Target = target)), partial = list("pst", list(W = zeros, Target = 0 * target)))
  both <- function(o) lapply(c(oblique = TRUE, orthogonal = FALSE), function(g) lowest(A, o[[1]], g, args = o[[2]]))
  list(unrotated = A, target = target, both = lapply(options, both),
       quartimax = lowest(A, "quartimax", FALSE, normalize = TRUE),
       cureton_mulaik = lowest(A, "varimax", FALSE, normalize = "CM"),
       cureton_mulaik_oblimin = lowest(A, "oblimin", TRUE, normalize = "CM"))
}

from_lavaan <- function(x, k, ...) {
  set.seed(1)
  solution <- lavInspect(efa(x, nfactors = k, ...)[[1]], "std")
  list(loadings = plain(solution$lambda), phi = plain(solution$psi))
}

from_psych <- function(x, k, rotate) {
  fit <- fa(x, k, rotate = rotate)
  list(loadings = plain(fit$loadings), phi = if (is.null(fit$Phi)) diag(k) else plain(fit$Phi))
}

extractions <- function(x, k) {
  ml <- factanal(x, k, rotation = "none", control = list(opt = list(factr = 10)))
  gls <- efa(sample.cov = cor(x), sample.nobs = nrow(x), nfactors = k, estimator = "GLS", rotation = "varimax")[[1]]
  list(ml = list(loadings = plain(ml$loadings), uniquenesses = unname(ml$uniquenesses), chi_square_bartlett = unname(ml$STATISTIC)),
       gls = list(implied = plain(fitted(gls)$cov)),
       paf = plain(fa(x, k, fm = "pa", rotate = "none", min.err = 1e-12, max.iter = 5000)$loadings),
       pca = plain(principal(x, k, rotate = "none")$loadings),
       schmid_leiman = plain(schmid(cor(x), k)$sl[, 1:(k + 1)]),
       congruence = plain(factor.congruence(ml$loadings, fa(x, k, rotate = "none")$loadings, digits = 10)),
       lavaan = list(geomin = from_lavaan(x, k), varimax = from_lavaan(x, k, rotation = "varimax"), oblimin = from_lavaan(x, k, rotation = "oblimin")),
       psych = sapply(c("oblimin", "quartimax", "equamax"), from_psych, x = x, k = k, simplify = FALSE))
}

store(Map(function(x, k) c(rotations(x, k), extractions(x, k)), sets, factors), "families")
