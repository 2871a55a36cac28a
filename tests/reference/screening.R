# Item statistics, KMO, Bartlett's and Mardia's tests from psych.
source("tests/reference/common.R")

store(lapply(sets, function(x) {
  kmo <- KMO(cor(x))
  bartlett <- cortest.bartlett(cor(x), nrow(x))
  normality <- mardia(x, plot = FALSE)
  described <- describe(x)
  distances <- mahalanobis(x, colMeans(x), cov(x))
  list(kmo = kmo$MSA, bartlett = bartlett,
       items = list(mean = described$mean, sd = described$sd, skew = described$skew,
                    kmo = unname(kmo$MSAi), smc = unname(smc(cor(x)))),
       mardia = list(skewness = normality$b1p, kurtosis = normality$b2p,
                     skewness_chi_square = normality$skew, skewness_p_value = normality$p.skew,
                     kurtosis_z = normality$kurtosis, kurtosis_p_value = normality$p.kurt),
       outliers = I(unname(which(distances > qchisq(.999, ncol(x))))))
}), "screening")
