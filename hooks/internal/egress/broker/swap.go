// Package broker puts real credentials into a container's requests, and keeps them out of the responses.
package broker

import (
	"encoding/base64"
	"hardened/policy"
	"net/http"
	"slices"
	"strings"
)

// keyHeaders are where services commonly take a key, besides the header that a credential names.
var keyHeaders = []string{
	"authorization", "x-api-key", "api-key", "apikey", "x-goog-api-key", "x-auth-token",
	"private-token", "job-token", "x-access-token",
}

// field is a header's value, taken apart around the places where a key can be.
type field struct {
	scheme  string // with its space
	isBasic bool
	keys    []string // the user and the password, or one token
}

func parseField(value string) field {
	scheme, token, hasScheme := strings.Cut(strings.TrimSpace(value), " ")
	if !hasScheme {
		return field{keys: []string{scheme}}
	}
	f := field{scheme: scheme + " ", keys: []string{strings.TrimSpace(token)}}
	if !slices.Contains([]string{"basic", "bearer", "token", "apikey", "api-key", "key"}, strings.ToLower(scheme)) {
		return field{keys: []string{value}} // a server could take the first word for the key
	}
	if login, err := base64.StdEncoding.DecodeString(f.keys[0]); err == nil && strings.EqualFold(scheme, "basic") {
		f.isBasic = true
		f.keys = strings.SplitN(string(login), ":", 2)
	}
	return f
}

func (f field) token() string {
	if f.isBasic {
		return base64.StdEncoding.EncodeToString([]byte(strings.Join(f.keys, ":")))
	}
	return f.keys[0]
}

// holdsOnly reports whether the field's key is the placeholder. Some services take
// a Basic user name for the key, so the other half of a login may not look like one.
func (f field) holdsOnly(placeholder string) bool {
	const shortestKey = 20
	return slices.Contains(f.keys, placeholder) && !slices.ContainsFunc(f.keys, func(other string) bool {
		return other != placeholder && len(other) >= shortestKey &&
			!strings.Contains(other, "@") && strings.ContainsAny(other, "0123456789")
	})
}

// OtherKey is for a request to the hosts of these credentials. It returns the name of a header that brings any other
// key, with which the request could store data in another account, or else "".
func OtherKey(header http.Header, credentials []policy.Credential) string {
	if !slices.ContainsFunc(credentials, func(c policy.Credential) bool { return !c.AllowOtherKeys }) {
		return ""
	}
	for name, values := range header {
		name = plainName(name)
		isNamed := func(c policy.Credential) bool { return plainName(c.Header) == name }
		isReplaced := func(c policy.Credential) bool { return isNamed(c) && c.Env == "" }
		isForKeys := slices.Contains(keyHeaders, name) || slices.ContainsFunc(credentials, isNamed)
		if !isForKeys || slices.ContainsFunc(credentials, isReplaced) {
			continue
		}
		for _, value := range values {
			f := parseField(value)
			isHeld := func(c policy.Credential) bool { return f.holdsOnly(c.StandIn) }
			if value != "" && !slices.ContainsFunc(credentials, isHeld) {
				return name
			}
		}
	}
	return ""
}

// plainName spells a header as CGI would see it, which makes no difference between a hyphen and an underscore.
func plainName(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// secretsIn returns a header's whole value, and each key in it. It leaves out what is so short that it would turn up
// by chance, since such a header may hold no more than a flag.
func secretsIn(value string) []string {
	_, afterScheme, _ := strings.Cut(value, " ")
	parts := append([]string{value, strings.TrimSpace(afterScheme)}, parseField(value).keys...)
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestForm })
}

// Swap replaces a credential's placeholder where it is the whole key in the credential's own header.
// It returns the tokens that it wrote, which for Basic are not the secret itself.
func Swap(header http.Header, credential policy.Credential, secret string) (tokens []string) {
	values := header[http.CanonicalHeaderKey(credential.Header)]
	for i, value := range values {
		f := parseField(value)
		if at := slices.Index(f.keys, credential.StandIn); at >= 0 {
			f.keys[at] = secret
			values[i] = f.scheme + f.token()
			tokens = append(tokens, f.token())
		}
	}
	return tokens
}
