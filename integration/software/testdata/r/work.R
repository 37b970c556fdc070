x <- 1:100
cat(sprintf("slope %.0f\n", coef(lm(I(3 * x + 1) ~ x))[["x"]]))
cat(sprintf("forked %d\n", sum(unlist(parallel::mclapply(x, identity, mc.cores = 2)))))
cluster <- parallel::makeCluster(1)
cat(sprintf("cluster %d\n", sum(parallel::parSapply(cluster, x, identity))))
parallel::stopCluster(cluster)
