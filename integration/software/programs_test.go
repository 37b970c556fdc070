//go:build lane

package software

import "testing"

var programs = []workload{
	{"python", shared, nobody, "8 passed"},
	{"node", shared, nobody, "worker 500500\nchild 42\nwasm 5\nfile intact\nhttp intact"},
	{"java", shared, nobody, "sum 500000500000\nfile mapped\nchild spawned\nhttp served\nattach answered"},
	{"go", shared, nobody, "sum 5050, from C 42"},
	{"gcc", shared, nobody, "sum 5050\nup to date"},
	{"git", shared, nobody, "one\ntwo\nthree\n4 commits"},
	{"dpkg", shared, "", "hello from a package\ngreeter 2750\ninstall ok installed\npurged"},
	{"chromium", shared, nobody, "fetched 6, painted 42\nPNG\n%PDF"},
	{"erlang", extra, "", "sum 50005000\nanswered by second@localhost"},
	{"rust", extra, "", "sum 5050"},
	{"perl", extra, "", "ok 1 - thread\nok 2 - message queue\nResult: PASS"},
	{"r", extra, "", "slope 3\nforked 5050\ncluster 5050"},
	{"dotnet", extra, "", "sum 338350"},
	{"jupyter", extra, nobody, "trace 40000\nfrom a shell\nsleeping\nKeyboardInterrupt"},
	{"sqlite", extra, nobody, "wal\n2002000\nok"},
	{"ffmpeg", extra, "", "hevc,160,50"},
	{"imagemagick", extra, "", "WEBP 200x150, left 0000FF"},
	{"pandoc", extra, "", "<h1 id=\"title\">Title</h1>\n<p>Some <em>marked</em> text.</p>"},
	{"restic", extra, "", "restored intact\nno errors were found"},
}

func TestPrograms(t *testing.T) { testEach(t, "hardened", workload.run, programs) }

func TestDebuggers(t *testing.T) {
	testEach(t, "hardened-debug", workload.run, []workload{
		{"gdb", shared, nobody, "argument 21\nreturned 42\nattached 7"},
		{"asan", shared, nobody, "clean\nheap-buffer-overflow\n24 byte(s) leaked"},
	})
}
