prove --verbose /case/work.t | grep -E '^(ok [0-9]|not ok|Result)'
