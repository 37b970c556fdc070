node /case/work.mjs
