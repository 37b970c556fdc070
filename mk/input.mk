# How the cost of each input grows with its size. docs/performance.md has the results.

.PHONY: bench-input

bench-input:
	$(GO) test -tags $(TAGS) -p 1 -run '^$$' -bench Growth -benchtime 11x \
		$$(git grep -l '^func BenchmarkGrowth' -- '*_test.go' | sed 's|^|./|; s|/[^/]*$$||' | sort -u)
