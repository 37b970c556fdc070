package client

import "net/http"

// MCP returns what an MCP client needs for the tools of lasting sandboxes: their URL, and a client that has the token.
func (c *Client) MCP() (endpoint string, _ *http.Client) {
	// A redirect would take the token elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c.base + "/mcp/lasting", &http.Client{Transport: withToken{c}, CheckRedirect: stay}
}

type withToken struct{ *Client }

func (w withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	w.authorize(request)
	return w.http.Transport.RoundTrip(request)
}

func (c *Client) authorize(request *http.Request) {
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
}
