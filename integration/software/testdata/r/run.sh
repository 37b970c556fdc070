Rscript /case/work.R
