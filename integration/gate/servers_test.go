package gate

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/websocket"
)

const (
	// greeterPort speaks first, and says how much it heard once the client has closed its half.
	greeterPort = "25"
	// chatPort echoes for as long as the connection lasts.
	chatPort = "6667"
)

func greet(conn *net.TCPConn) {
	_, _ = fmt.Fprintf(conn, "220 %s\n", conn.LocalAddr())
	heard, _ := io.Copy(io.Discard, conn)
	_, _ = fmt.Fprintf(conn, "heard %d", heard)
}

func chat(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }

// arrivals are the requests that have reached the site, as the server saw them.
var arrivals struct {
	sync.Mutex
	texts []string
}

// arrived returns those since it was last called.
func arrived() string {
	arrivals.Lock()
	defer arrivals.Unlock()
	texts := arrivals.texts
	arrivals.texts = nil
	return strings.Join(texts, "\n")
}

// nextEvent lets /events send one more.
var nextEvent = make(chan struct{})

func site() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, "hello from ", r.Host) })
	mux.HandleFunc("/echo", echo)
	mux.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half ")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for i := range 2 {
			_, _ = fmt.Fprintf(w, "data: %d %s\n\n", i, r.Header.Get("Authorization"))
			_ = http.NewResponseController(w).Flush()
			<-nextEvent
		}
	})
	mux.Handle("/socket", websocket.Handler(func(socket *websocket.Conn) {
		for message := ""; websocket.Message.Receive(socket, &message) == nil; {
			_ = websocket.Message.Send(socket, message+" "+socket.Request().Header.Get("Authorization"))
		}
	}))
	recorded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		arrivals.Lock()
		arrivals.texts = append(arrivals.texts, fmt.Sprint(r.Proto, " ", r.Method, " ", r.Host, r.URL.RequestURI(), " ", r.Header, " ", user, ":", password, " ", string(body)))
		arrivals.Unlock()
		mux.ServeHTTP(w, r)
	})
	all := http.NewServeMux()
	all.Handle("/", recorded)
	all.HandleFunc("/bulk", serveBulk)
	all.Handle("/x/", exchanges())
	all.Handle("/grpc.health.v1.Health/", healthService())
	return all
}

// echo sends the request's key back in the way that its query names.
func echo(w http.ResponseWriter, r *http.Request) {
	key := r.Header.Get("Authorization")
	switch r.URL.RawQuery {
	case "header":
		w.Header().Set("X-Echo", key)
	case "early":
		w.Header().Set("Link", key)
		w.WriteHeader(http.StatusEarlyHints)
	case "trailer":
		w.Header().Set("Trailer", "X-Echo")
		_, _ = io.WriteString(w, "see below")
		_ = http.NewResponseController(w).Flush()
		w.Header().Set("X-Echo", key)
	case "gzip", "br":
		w.Header().Set("Content-Encoding", r.URL.RawQuery)
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, key)
		_ = packed.Close()
	case "base64":
		_, _ = io.WriteString(w, base64.StdEncoding.EncodeToString([]byte(key)))
	case "dribble":
		for _, letter := range key {
			_, _ = fmt.Fprintf(w, "%c", letter)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(time.Millisecond)
		}
	default:
		_, _ = io.WriteString(w, key)
	}
}
