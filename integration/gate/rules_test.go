package gate

import (
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestRulesLimitMethodsAndPaths(t *testing.T) {
	b := startBrokered(t, `[[profiles.default.network.rules]]
		hosts = ["api.example", "ruled.example"]
		methods = ["get"]
		paths = ["/v1/**"]
		[[profiles.default.network.rules]]
		hosts = ["api.example"]
		methods = ["POST"]
		paths = ["/v1/*/search"]`)
	client := b.client(1)
	for line, passes := range map[string]bool{
		"GET https://api.example/v1/a/b?q": true, "POST https://api.example/v1/a/search": true, "GET https://ruled.example/v1": true, "DELETE https://free.example/": true,
		"POST https://api.example/v1/a": false, "GET https://api.example/v2": false, "GET https://api.example/v1/../admin": false, "GET https://api.example/v1/%2e%2e/admin": false,
		"POST https://ruled.example/v1/a/search": false, "GET http://ruled.example/admin": false,
	} {
		answer := fetch(client, line, "X-HTTP-Method-Override: PUT")
		if seen := arrived(); passes != (seen != "") || passes == strings.Contains(answer, " 403 ") || strings.Contains(seen, "PUT") != strings.Contains(line, "free") {
			t.Errorf("%s: the server saw %q, and the client %q", line, seen, answer)
		}
	}
	check.Equal(t, "kind", b.denial("GET /v2 to api.example:443").Kind, record.RequestDenial)
	check.Equal(t, "another protocol", b.say("ruled.example:443", "SSH-2.0-x\r\n"), "")
}

func TestRulesAndCredentialsHoldUnderEachFormOfALocalName(t *testing.T) {
	const long = "api.shop.svc.cluster.local"
	outside.SetName(long, rig.Server4)
	for _, names := range [][2]string{{"api", long}, {long, "api"}} {
		c := start(t, fmt.Sprintf(`network = { allow = ["api", %q], roots = [%q], rules = [{ hosts = [%q], methods = ["GET"] }] }
			credentials = [{ env = "KEY", file = %q, hosts = [%q] }]`, long, rig.WebRoot, names[0], secretFile(t, "the-real-key"), names[1]),
			writing("resolv.conf", "search shop.svc.cluster.local\nnameserver "+rig.Resolver+"\noptions ndots:5"))
		key := "Authorization: Bearer " + check.OK(t, c.sh("echo $KEY"))
		for _, host := range []string{"api", "api.", long + "."} {
			client := c.client(1)
			arrived()
			check.Contains(t, fetch(client, "DELETE https://"+host+"/", key), " 403 ")
			check.Contains(t, fetch(client, "GET https://"+host+"/", key), " 200 ")
			check.Contains(t, arrived(), "the-real-key")
		}
	}
}

func TestAMockIsReachedInPlaceOfItsHost(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, "a mock of ", r.Host) }))
	defer mock.Close()
	address := mock.Listener.Addr().String() // on the node's loopback
	c := start(t, fmt.Sprintf(`network.mocks = { "Bank.example" = %q, "*.shop.example:5432" = %[1]q }`, address))
	outside.Packets()
	check.Prints(t, c.sh("wget -qO- http://bank.example/; echo; wget -qO- http://db.shop.example:5432/"), "a mock of bank.example\na mock of db.shop.example:5432")
	c.probes(map[string]string{"connect tcp bank.example:7": "EPERM", "connect tcp " + address: "ECONNREFUSED", "lookup other.example": "NXDOMAIN"})
	check.Equal(t, "packets, queries included", outside.Packets(), 0)
}

// notes is a list that a server adds to.
type notes struct {
	sync.Mutex
	text string
}

func (n *notes) add(parts ...any) {
	n.Lock()
	defer n.Unlock()
	n.text += fmt.Sprintln(parts...)
}

func (n *notes) take() (text string) {
	n.Lock()
	defer n.Unlock()
	text, n.text = n.text, ""
	return text
}

func TestPublicNamesGoThroughTheProxy(t *testing.T) {
	var asked notes
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.add(r.Method, r.RequestURI, strings.Replace(r.Header.Get("Proxy-Authorization"), "Basic bWU6cHc=", "as me", 1))
		if r.URL.Path == "/missing" {
			http.Error(w, fmt.Sprint("could not serve ", r.Header), http.StatusNotFound)
			return
		}
		if r.Method != http.MethodConnect {
			_, _ = fmt.Fprint(w, "from the proxy")
			return
		}
		_, port, _ := net.SplitHostPort(r.Host)
		server, dialErr := net.Dial("tcp", rig.Server4+":"+port)
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		if dialErr != nil || hijackErr != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); _ = server.(*net.TCPConn).CloseWrite() }()
		_, _ = io.Copy(client, server)
	}))
	defer proxy.Close()
	outside.SetName("db", rig.Other4)
	c := start(t, fmt.Sprintf(`network = { allow = ["far.invalid", "far.invalid:25", "db:25"], proxy = %q, proxy_login = %q }`, proxy.URL, secretFile(t, "me:pw")))
	outside.Asked()
	check.Contains(t, fetch(c.client(2), "GET https://far.invalid/"), "hello from far.invalid")
	check.Contains(t, fetch(c.client(1), "GET http://far.invalid/page"), "from the proxy")
	check.Contains(t, c.say("far.invalid:25", "abc"), "220 ", "heard 3")
	check.Equal(t, "queries", outside.Queries(), 0)
	check.Contains(t, c.say("db:25"), "220 "+rig.Other4)
	c.probes(map[string]string{"connect tcp near.example:25": "NXDOMAIN"})
	check.Equal(t, "asked of the proxy", asked.take(), "CONNECT far.invalid:443 as me\nGET http://far.invalid/page as me\nCONNECT far.invalid:25 as me\n")

	check.Contains(t, fetch(c.client(1), "GET http://far.invalid/", "Host: far.invalid:9200"), " 403 ")
	check.Contains(t, fetch(c.client(1), "TRACE http://far.invalid/"), " 403 ")
	check.Equal(t, "asked of the proxy", asked.take(), "")
	check.Contains(t, fetch(c.client(1), "GET http://far.invalid/missing"), "Proxy-Authorization:[Basic ********]")
}

// The model is a stand-in that answers as the request's path tells it to.
func TestTheJudgeCanOnlyRefuse(t *testing.T) {
	var shown notes
	answers := map[string]string{
		"/fits": "```json\n{\"allow\": true}\n```", "/strays": `{"allow": false, "reason": "it posts a file"}`, "/garbled": "Yes, allow it!", "/vague": `{"reason": "fine"}`, "/quoted": `{"allow": "true"}`,
	}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		question, _ := io.ReadAll(r.Body)
		shown.add(r.URL.Path, r.Header.Get("Authorization"), string(question))
		for path, answer := range answers {
			if strings.Contains(string(question), path) {
				_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"message": map[string]string{"content": answer}}}})
				return
			}
		}
		<-r.Context().Done()
	}))
	defer model.Close()
	profile := func(timeout string) string {
		return fmt.Sprintf(`[[profiles.default.network.rules]]
		hosts = ["api.example"]
		methods = ["POST"]
		purpose = "Looking up the weather"
		[profiles.default.network.judge]
		url = "%s/v1/"
		model = "small"
		timeout = %q
		key_file = %q`, model.URL, timeout, secretFile(t, "the-judges-key"))
	}
	b := startBrokered(t, profile("2 min"))
	client := b.client(2)
	check.Contains(t, fetch(client, "POST https://api.example/fits is it raining", b.bearer()), " 200 ")
	check.Contains(t, arrived(), b.secret, "is it raining")
	question := shown.take()
	check.Contains(t, question, "/v1/chat/completions Bearer the-judges-key", "Looking up the weather", "is it raining", `"small"`)
	lacks(t, "the question", question, b.secret)

	for _, line := range []string{"POST /strays", "POST /garbled", "POST /vague", "POST /quoted", "DELETE /fits", "POST /fits " + strings.Repeat("x", 70<<10)} {
		check.Contains(t, fetch(client, strings.Replace(line, " ", " https://api.example", 1), b.bearer()), " 403 ")
	}
	check.Equal(t, "questions, which only what the rules allow gets", strings.Count(shown.take(), "/v1/chat"), 4)
	b.denial("POST /strays: the judge said no: it posts a file")

	hasty := startBrokered(t, profile("200ms"))
	check.Contains(t, fetch(hasty.client(1), "POST https://api.example/silence", hasty.bearer()), " 403 ")
	hasty.denial("did not answer within 200ms")
	check.Equal(t, "requests", arrived(), "")
}
