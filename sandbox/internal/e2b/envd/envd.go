// Package envd has the messages of the server that E2B runs in its sandboxes.
package envd

//go:generate sh -c "protoc --plugin=$(go tool -n protoc-gen-go) --go_out=paths=source_relative:. envd.proto"
