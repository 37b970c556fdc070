//go:build lane

package compose

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
)

const key = "sk-shop-5b1f0c9e7a3d48e2b6c4"

// priceAPI is the mock of the API that the application pays for.
type priceAPI struct{ quoted, refused atomic.Int64 }

var api priceAPI

func price(order int) int { return 3*order + 1 }

func (a *priceAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	authorization := r.Header.Get("Authorization")
	order, err := strconv.Atoi(path.Base(r.URL.Path))
	switch {
	case r.TLS == nil || authorization != "Bearer "+key:
		a.refused.Add(1)
		http.Error(w, "wrong key", http.StatusUnauthorized)
	case r.URL.Path == "/echo":
		_, _ = fmt.Fprint(w, "you sent ", authorization)
	case err != nil:
		http.NotFound(w, r)
	default:
		a.quoted.Add(1)
		_, _ = fmt.Fprint(w, price(order))
	}
}
