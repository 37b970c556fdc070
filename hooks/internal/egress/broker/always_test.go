package broker

import (
	"encoding/base64"
	"fmt"
	"hardened/policy"
	"net/http"
	"testing"
)

func TestAHeaderThatIsAlwaysSet(t *testing.T) {
	login := base64.StdEncoding.EncodeToString([]byte("me:long-password"))
	values := map[string]string{"authorization": "Bearer " + secret, "x-login": "Basic " + login, "x-flag": "1"}
	transport := Transport{Vault: &Vault{Read: func(file string) (string, error) { return values[file], nil }}}
	for name := range values {
		transport.Own = append(transport.Own, policy.Credential{File: name, Header: name, AllowOtherKeys: true})
	}
	for isEncrypted, want := range map[bool]string{
		true:  fmt.Sprintf("map[Authorization:[Bearer %s] X-Flag:[1] X-Login:[Basic %s]]", secret, login),
		false: "map[]",
	} {
		header := http.Header{"Authorization": {"one", "two"}, "X_flag": {"0"}}
		if name := OtherKey(header, append(transport.Own, policy.Credential{Env: "K", Header: "x-key"})); name != "" {
			t.Errorf("%s is refused, though it is replaced", name)
		}
		mask, err := transport.swap(header, isEncrypted)
		if err != nil || fmt.Sprint(header) != want {
			t.Errorf("got %v, %v", header, err)
		}
		for text, isHidden := range map[string]bool{secret: true, login: true, "long-password": true, "1": false} {
			if got := mask.Text(text); (got != text) != isHidden {
				t.Errorf("%s became %s", text, got)
			}
		}
	}
}
