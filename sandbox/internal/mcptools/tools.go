package mcptools

import (
	"context"
	"encoding/base64"
	"fmt"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type (
	nothing struct{}
	target  struct {
		ID string `json:"id" jsonschema:"the sandbox's id, from create_sandbox"`
	}
	execInput struct {
		target
		sandbox.ExecRequest
	}
	fileInput struct {
		target
		Path string `json:"path" jsonschema:"a path in /tmp, or relative to it"`
	}
	putInput struct {
		fileInput
		file
	}
	file struct {
		Content  string `json:"content"`
		IsBase64 bool   `json:"base64,omitempty" jsonschema:"whether content is in base64, as a file that is not UTF-8 must be"`
	}
)

// addTools takes the HTTP request's context, so that a caller's leaving ends its program under every version of the protocol.
func addTools(ctx context.Context, server *mcp.Server, visit *access.Visit) {
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}

	add(server, &mcp.Tool{
		Name: "describe_service", Annotations: readOnly,
		Description: "List the languages, and the profiles with their limits.",
	}, func(nothing) (access.Menu, error) { return visit.Menu() })

	add(server, &mcp.Tool{
		Name: "run",
		Description: "Compile and run source in a language (c, cpp, java, python, javascript, go, shell), or else a command, in a new sandbox. " +
			"Give stdin and expected, or cases, to have the output judged. The result has the outcome, the output and an explanation. " +
			"memory_bytes, cpu_ms, wall_ms, network and filesystem can only tighten the profile.",
	}, func(in sandbox.RunRequest) (sandbox.Result, error) { return visit.Run(ctx, in, sandbox.Progress{}) })

	add(server, &mcp.Tool{
		Name: "create_sandbox",
		Description: "Create a sandbox that keeps the files in /tmp between commands. Its time limits are for its whole life. " +
			"The default profile, judge, lasts seconds and kills a program that starts another; for a shell or longer work, choose one such as adversarial.",
	}, func(in sandbox.Confinement) (sandbox.Sandbox, error) { return visit.Create(ctx, in) })

	add(server, &mcp.Tool{
		Name: "exec",
		Description: "Run a command in a sandbox's /tmp, and wait for its end. The command is a program and its arguments, with no shell. " +
			"Each of env is NAME=value. timeout_ms ends the command and leaves the sandbox alive.",
	}, func(in execInput) (sandbox.Result, error) {
		return visit.Exec(ctx, in.ID, in.ExecRequest, sandbox.Progress{})
	})

	add(server, &mcp.Tool{
		Name: "put_file", Description: "Write an executable file in a sandbox, and the folders above it.",
	}, func(in putInput) (nothing, error) {
		content, err := in.bytes()
		if err != nil {
			return nothing{}, err
		}
		return nothing{}, visit.PutFile(in.ID, in.Path, content)
	})

	add(server, &mcp.Tool{
		Name: "get_file", Description: "Read a file of a sandbox.", Annotations: readOnly,
	}, func(in fileInput) (file, error) {
		content, err := visit.GetFile(in.ID, in.Path)
		return fileOf(content), err
	})

	add(server, &mcp.Tool{
		Name: "destroy_sandbox", Description: "End a sandbox, and discard its files.",
	}, func(in target) (nothing, error) { return nothing{}, visit.Destroy(in.ID) })
}

func fileOf(content []byte) file {
	if utf8.Valid(content) {
		return file{Content: string(content)}
	}
	return file{base64.StdEncoding.EncodeToString(content), true}
}

func (f file) bytes() ([]byte, error) {
	if !f.IsBase64 {
		return []byte(f.Content), nil
	}
	content, err := base64.StdEncoding.DecodeString(f.Content)
	if err != nil {
		return nil, fmt.Errorf("content: %w", err)
	}
	return content, nil
}
