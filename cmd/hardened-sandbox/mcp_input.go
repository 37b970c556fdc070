package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// passMessages answers each line that is no message by itself, since the SDK would end the session.
func passMessages(from io.Reader, to, answers io.Writer) error {
	lines := bufio.NewReader(from)
	for {
		line, end := readLine(lines, mcp.DefaultMaxLineLength)
		var err error
		message, fault := messageOf(line)
		if fault != nil {
			err = json.NewEncoder(answers).Encode(map[string]any{"jsonrpc": "2.0", "id": nil, "error": fault})
		} else if len(message) > 0 {
			_, err = to.Write(append(message, '\n'))
		}
		if err != nil {
			return err
		}
		if end != nil {
			return end
		}
	}
}

// readLine stops keeping a line once it has more than most bytes.
func readLine(from *bufio.Reader, most int) (line []byte, _ error) {
	for {
		part, err := from.ReadSlice('\n')
		if len(line) <= most {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// messageOf returns nothing for an empty line.
func messageOf(line []byte) ([]byte, *jsonrpc.Error) {
	if len(line) > mcp.DefaultMaxLineLength {
		why := fmt.Sprintf("a line may have at most %d MiB", mcp.DefaultMaxLineLength>>20)
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: why}
	}
	line = bytes.TrimSpace(plaintext.Decode(line))
	if len(line) == 0 {
		return nil, nil
	}
	if !json.Valid(line) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not JSON"}
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the line is not one message of JSON-RPC"}
	}
	return line, nil
}
