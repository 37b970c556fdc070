package gate

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"testing"
)

func TestAFramingHeaderWithAnUnderscoreIsRefused(t *testing.T) {
	b := startBrokered(t, "")
	for _, header := range []string{"Content_Length: 5", "Transfer_Encoding: chunked"} {
		for _, site := range []string{"http://www.example", "https://api.example"} {
			check.Contains(t, fetch(b.client(1), "GET "+site+"/", header), " 403 ", "underscore")
		}
		check.Contains(t, fetch(b.client(2), "GET https://api.example/", header), " 403 ", "underscore")
	}
	check.Equal(t, "what arrived", arrived(), "")
	check.Contains(t, fetch(b.client(1), "GET http://www.example/", "Other_Name: 5"), " 200 ")
	check.Contains(t, fmt.Sprint(check.Verdict(t, b.id, record.Running).Denials), "Content_length", "with a hyphen")
}
