package ports

import (
	"bufio"
	"context"
	"fmt"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	host  = "3000-one.localhost:8080"
	token = "one-ports"
)

// fake has the sandboxes one, two and paused. One server answers at every port but 9.
type fake struct {
	lasting.Backend
	access.TokenSource
	app, front *httptest.Server
	// seen has each request that has reached the server.
	seen   chan *http.Request
	dialed atomic.Value
	open   atomic.Int32
}

func (*fake) Version(access.Caller) string { return "1" }

func (*fake) Derive(_ access.Caller, purpose string) (string, error) {
	return strings.ReplaceAll(purpose, " ", "-"), nil
}

func (*fake) Get(_ context.Context, id string) (lasting.Sandbox, error) {
	if id != "one" && id != "two" && id != "paused" {
		return lasting.Sandbox{}, errkind.NotFound
	}
	return lasting.Sandbox{ID: id, Owner: lasting.Owner{Name: "alice"}}, nil
}

func (f *fake) Dial(_ context.Context, id string, port uint16) (net.Conn, error) {
	switch {
	case id == "paused":
		return nil, errkind.Ended.Errorf("it is paused")
	case port == 9:
		return nil, fmt.Errorf("nothing listens at %d", port)
	}
	f.dialed.Store(fmt.Sprint(id, ":", port))
	return net.Dial("tcp", f.app.Listener.Addr().String())
}

func serve(t *testing.T, app http.HandlerFunc) *fake {
	f := &fake{seen: make(chan *http.Request, 64)}
	f.app = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.seen <- r
		app(w, r)
	}))
	f.app.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		f.open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	f.app.Start()
	t.Cleanup(f.app.Close)
	quotas := access.NewQuotas(nil, access.Quota{Requests: 8})
	quotas.Tokens = &access.Tokens{TokenSource: f}
	quotas.Lasting = func(lasting.Owner) lasting.Backend { return f }
	f.front = httptest.NewServer(Wrap(says("the API"), quotas, "localhost"))
	t.Cleanup(f.front.Close)
	return f
}

func says(text string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		add(w.Header(), headers)
		fmt.Fprint(w, text)
	}
}

func add(header http.Header, lines []string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
}

type answer struct {
	status int
	http.Header
	body io.ReadCloser
}

// get follows no redirect.
func (f *fake) get(t *testing.T, host, path string, headers ...string) answer {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, f.front.URL+path, nil)
	request.Host = host
	add(request.Header, headers)
	response, err := f.front.Client().Transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return answer{response.StatusCode, response.Header, response.Body}
}

func (a answer) check(t *testing.T, status int, part string) {
	t.Helper()
	if body, _ := io.ReadAll(a.body); a.status != status || !strings.Contains(string(body), part) {
		t.Errorf("got %d %q, want %d with %q", a.status, body, status, part)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func shows(token string) string { return TokenHeader + ": " + token }

func naming(port string, more ...string) []string {
	return append(more, idHeader+": one", portHeader+": "+port, E2BTokenHeader+": "+token)
}

func TestWhoAnswers(t *testing.T) {
	f := serve(t, says("the app"))
	for _, c := range []struct {
		host    string
		headers []string
		status  int
		part    string
	}{
		{host, []string{shows(token)}, 200, "the app"},
		{"3000-ONE.Localhost.", []string{shows(token)}, 200, "the app"},
		{"65535-one.localhost", []string{shows(token)}, 200, "the app"},
		{"localhost", naming("3000"), 200, "the app"},
		{host, naming(envdPort), 200, "the app"},
		{"localhost", naming(envdPort), 200, "the API"},
		{"localhost", naming(codePort), 200, "the API"},
		{"api.localhost", nil, 200, "the API"},
		{"3000-one.example", []string{shows(token)}, 200, "the API"},
		{"localhost", naming("3000", siteHeader+": none"), 403, "own host name"},
		{"localhost", naming("0"), 400, "not a port"},
		{"localhost", naming("0" + codePort), 400, "not a port"},
		{"0-one.localhost", []string{shows(token)}, 400, "not a port"},
		{"65536-one.localhost", []string{shows(token)}, 400, "not a port"},
		{host, []string{"Authorization: Bearer " + token}, 401, TokenHeader},
		{host, []string{shows("one-control")}, 404, "with that token"},
		{host, []string{shows("two-ports")}, 404, "with that token"},
		{"3000-two.localhost", naming("3000"), 404, "with that token"},
		{"3000-none.localhost", []string{shows("none-ports")}, 404, "with that token"},
		{"3000-paused.localhost", []string{shows("paused-ports")}, 409, "paused"},
		{"9-one.localhost", []string{shows(token)}, 502, "nothing listens"},
	} {
		t.Run(fmt.Sprint(c.host, c.headers), func(t *testing.T) {
			f.get(t, c.host, "/v1/runs", c.headers...).check(t, c.status, c.part)
		})
	}
}

// cookieOf is as a browser would send it.
func cookieOf(a answer) string {
	pair, _, _ := strings.Cut(a.Get("Set-Cookie"), ";")
	return "Cookie: " + pair
}

func TestATokenInTheQueryBecomesACookie(t *testing.T) {
	f := serve(t, says("the app"))
	path := "//elsewhere/a%2Fb?z=1&" + TokenParameter + "=" + token + "&a"
	given := f.get(t, host, path)
	given.check(t, 303, "")
	equal(t, given.Get("Location"), "//"+host+"//elsewhere/a%2Fb?z=1&a")
	_, attributes, _ := strings.Cut(given.Get("Set-Cookie"), "; ")
	equal(t, attributes, "Path=/; HttpOnly; SameSite=Lax")
	equal(t, len(f.seen), 0)

	cookie := cookieOf(given)
	f.get(t, host, "/", cookie).check(t, 200, "the app")
	f.get(t, host, "/", "Cookie: "+cookieName+"=added", cookie).check(t, 200, "the app")
	f.get(t, "3001-one.localhost", "/", cookie).check(t, 404, "with that token")
	f.get(t, "3000-two.localhost", "/", cookie).check(t, 404, "with that token")

	linked := f.get(t, host, path, siteHeader+": cross-site")
	equal(t, linked.Get("Refresh"), "0; url="+given.Get("Location"))
	equal(t, linked.Get("Referrer-Policy"), "no-referrer")

	const https = "X-Forwarded-Proto: https"
	secure := f.get(t, host, path, https)
	equal(t, secure.Get("Set-Cookie"), "__Host-"+cookie[len("Cookie: "):]+"; Path=/; HttpOnly; Secure; SameSite=Lax")
	f.get(t, host, "/", cookieOf(secure), https).check(t, 200, "the app")
	f.get(t, host, "/", cookie, https).check(t, 401, "needs")

	f.get(t, host, "/?"+TokenParameter+"=wrong").check(t, 404, "with that token")
	f.get(t, "localhost", path, naming("3000")...).check(t, 403, "own host name")
}

func TestNoCookieWhereABrowserDoesNotSayWhoAsks(t *testing.T) {
	for address, want := range map[string]bool{"http://1-a.example": false, "https://1-a.example": true} {
		v := &visit{r: httptest.NewRequest(http.MethodGet, address, nil), hasOwnOrigin: true}
		equal(t, v.mayHaveCookie(), want)
	}
}

func TestAnotherPageCannotUseTheCookie(t *testing.T) {
	f := serve(t, says(""))
	cookie := cookieOf(f.get(t, host, "/?"+TokenParameter+"="+token))
	for header, status := range map[string]int{
		siteHeader + ": none": 200, siteHeader + ": same-origin": 200, "Origin: http://" + host: 200,
		siteHeader + ": same-site": 403, siteHeader + ": cross-site": 403, "Origin: null": 403,
		"Origin: http://3000-two.localhost:8080": 403,
	} {
		t.Run(header, func(t *testing.T) { f.get(t, host, "/", cookie, header).check(t, status, "") })
	}
}

func TestTheAppSeesALocalRequestWithoutOurSecrets(t *testing.T) {
	f := serve(t, says(""))
	f.get(t, host, "/a?b=;c", naming("3000", shows(token), "Authorization: Basic own",
		"Cookie: "+cookieName+"=x; a=1; __Host-"+cookieName+"=y", "Cookie: b=2",
		"Origin: http://"+host, "Referer: http://"+host+"/p?"+TokenParameter+"="+token)...).check(t, 200, "")
	seen := <-f.seen
	equal(t, seen.Host+seen.RequestURI, "localhost:3000/a?b=;c")
	seen.Header.Del("User-Agent")
	equal(t, fmt.Sprint(seen.Header), "map[Accept-Encoding:[gzip] Authorization:[Basic own] Connection:[close] "+
		"Cookie:[a=1; b=2] Origin:[http://localhost:3000] Referer:[http://localhost:3000/p]]")

	f.get(t, host, "/", shows(token), "Origin: http://other.example").check(t, 200, "")
	equal(t, (<-f.seen).Header.Get("Origin"), "http://other.example")
}

func TestAnAnswerActsOnItsOwnOriginAlone(t *testing.T) {
	f := serve(t, says("", "Set-Cookie: a=1; dOmain = localhost; Path=/", "Set-Cookie: "+cookieName+" =x",
		"Set-Cookie: =__Host-"+cookieName+"=x", "Set-Cookie: domain=2", `Clear-Site-Data: "*"`,
		"Location: http://localhost:3000/next?a", "Cache-Control: max-age=9"))
	own := f.get(t, host, "/", shows(token))
	equal(t, fmt.Sprint(own.Values("Set-Cookie")), "[a=1; Path=/ domain=2]")
	equal(t, own.Get("Clear-Site-Data")+own.Get("Content-Security-Policy"), "")
	equal(t, own.Get("Location"), "//"+host+"/next?a")
	equal(t, own.Get("Cache-Control"), "max-age=9")

	onAPI := f.get(t, "localhost", "/", naming("3000")...)
	equal(t, onAPI.Get("Cache-Control"), "no-store")
	equal(t, onAPI.Get("Content-Disposition"), "attachment")
	equal(t, strings.HasSuffix(onAPI.Get("Content-Security-Policy"), "; sandbox"), true)
}

func raw(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, text)
		_, _ = io.Copy(conn, conn)
	}
}

func TestAnswersThatAreNotPassedOn(t *testing.T) {
	sized := func(size int) string {
		const begin, end = "HTTP/1.1 204 \r\nA: ", "\r\n\r\n"
		return begin + strings.Repeat("a", size-len(begin+end)) + end
	}
	serve(t, raw(sized(maxAnswerHeader))).get(t, host, "/", shows(token)).check(t, 204, "")
	for _, text := range []string{sized(maxAnswerHeader + 1), "SSH-2.0\r\n"} {
		serve(t, raw(text)).get(t, host, "/", shows(token)).check(t, 502, "no answer in HTTP")
	}

	f := serve(t, raw("HTTP/1.1 103 \r\nSet-Cookie: a=1; Domain=localhost\r\n\r\nHTTP/1.1 204 \r\n\r\n"))
	conn, err := net.Dial("tcp", f.front.Listener.Addr().String())
	equal(t, err, nil)
	defer conn.Close()
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n", host, shows(token))
	first, _ := bufio.NewReader(conn).ReadString('\n')
	equal(t, first, "HTTP/1.1 204 No Content\r\n")
}

func TestAnUpgradedConnectionCarriesBothWays(t *testing.T) {
	upgrade := []string{"Connection: Upgrade", "Upgrade: websocket"}
	f := serve(t, raw("HTTP/1.1 101 \r\n"+strings.Join(upgrade, "\r\n")+"\r\n\r\n"))
	upgraded := f.get(t, host, "/?"+TokenParameter+"="+token, upgrade...)
	equal(t, (<-f.seen).RequestURI, "/")
	fmt.Fprintln(upgraded.body.(io.Writer), "ping")
	line, _ := bufio.NewReader(upgraded.body).ReadString('\n')
	equal(t, line, "ping\n")
}

func TestNoConnectionOutlivesItsRequest(t *testing.T) {
	f := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "data: first")
		if r.URL.Path == "/events" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	for _, id := range []string{"one", "two"} {
		f.get(t, "80-"+id+".localhost", "/", shows(id+"-ports")).check(t, 200, "first")
		equal(t, f.dialed.Load(), id+":80")
	}
	events := f.get(t, host, "/events", shows(token))
	line, _ := bufio.NewReader(events.body).ReadString('\n')
	equal(t, line, "data: first\n")
	events.body.Close()
	for deadline := time.Now().Add(10 * time.Second); f.open.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	equal(t, f.open.Load(), int32(0))
}

func TestParseDomain(t *testing.T) {
	longest := strings.Repeat("a.", maxDomain/2) + "b"
	for name, want := range map[string]string{
		"localhost": "localhost", "Ports.Example": "ports.example", "127.0.0.1.a": "127.0.0.1.a", longest: longest,
		longest + "b": "", "": "", "127.0.0.1": "", "a:80": "", "*.a": "", ".a": "", "a.": "", "a..b": "", "-a": "",
		"http://a": "", "a\n": "", strings.Repeat("a", 64): "",
	} {
		if got, err := ParseDomain(name); string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", name, got, err)
		}
	}
}
