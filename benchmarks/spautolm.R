# Time spautolm on the row-style CAR model, or on the spatial error model.
# Arguments: a folder written by peer.py, the method, the family, the repeats, then one
# comma-separated list of column numbers for each model. Prints one JSON object.
suppressMessages({ library(spdep); library(spatialreg) })
args <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(args[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- read("y"); n <- length(y); X <- matrix(read("X"), n); m <- read("m")
site <- factor(rep(seq_len(n), m), levels = seq_len(n))
other <- as.integer(read("neighbours"))
nb <- structure(unname(split(other, site)), class = "nb", region.id = as.character(seq_len(n)),
                sym = TRUE)
family <- args[3]
if (family == "CAR") {
  # spautolm fits the row model only after this rescaling; see docs/from-r-and-spreg.md.
  y <- y * sqrt(m); X <- X * sqrt(m)
  links <- unname(split(1 / sqrt(m[as.integer(site)] * m[other]), site))
  weights <- nb2listw(nb, glist = links, style = "B")
  weights$style <- "U"
  jacobian <- sum(log(m)) / 2
} else {
  weights <- nb2listw(nb, style = "W")
  jacobian <- 0
}
control <- list(fdHess = FALSE)
method <- sub("_super", "", args[2])
interval <- NULL
if (method == "eigen") control$pre_eig <- eigenw(weights) else {
  control$super <- grepl("super", args[2])
  interval <- c(-1, 1 - 1e-7)
}
models <- lapply(strsplit(args[-(1:4)], ","), function(j) X[, as.integer(j), drop = FALSE])
fit <- function(x) spautolm(y ~ x - 1, listw = weights, family = family, method = method,
                            interval = interval, control = control)
seconds <- numeric(as.integer(args[4]))
for (i in seq_along(seconds))
  seconds[i] <- system.time(fits <- suppressWarnings(lapply(models, fit)))[["elapsed"]]
cat(sprintf('{"seconds": %.4f, "rho": %.10f, "loglik": %.6f}\n', median(seconds),
            fits[[1]]$lambda, fits[[1]]$LL + jacobian))
