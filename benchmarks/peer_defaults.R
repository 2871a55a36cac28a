# How often psych's and lavaan's default tests reject a true model. Called by defaults.py:
#   Rscript peer_defaults.R FILE N FACTORS ITEMS_EACH SAMPLES
arguments <- commandArgs(TRUE)
size <- as.integer(arguments[-1]); n <- size[1]; k <- size[2]; each <- size[3]
names <- paste0("x", seq_len(k * each))
model <- sapply(1:k, function(j) paste0("F", j, " =~ ", paste(names[each * (j - 1) + 1:each], collapse = " + ")))
file <- file(arguments[1], "rb")
p_value <- function(value) tryCatch(suppressMessages(suppressWarnings(value)), error = function(e) NA)
rejected <- replicate(size[4], {
  x <- matrix(readBin(file, "double", n * k * each), n, dimnames = list(NULL, names))
  c(p_value(psych::fa(x, k, rotate = "none", scores = "none")$PVAL),
    p_value(lavaan::lavInspect(lavaan::cfa(model, as.data.frame(x), se = "none", baseline = FALSE), "test")[[1]]$pvalue)) < .05
})
close(file)
cat(sprintf("%.1f", 100 * rowMeans(rejected, na.rm = TRUE)), sep = " / ")
