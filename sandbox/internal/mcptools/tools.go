package mcptools

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/spool"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type (
	nothing struct{}
	target  struct {
		ID string `json:"id"`
	}
	execInput struct {
		target
		sandbox.ExecRequest
	}
	fileInput struct {
		target
		Path string `json:"path"`
	}
	putInput struct {
		fileInput
		file
	}
	file struct {
		Content  string `json:"content"`
		IsBase64 bool   `json:"base64,omitempty" jsonschema:"whether content is in base64, as it is unless it is text"`
	}
)

var readOnly = &mcp.ToolAnnotations{ReadOnlyHint: true}

var tools = sync.OnceValue(func() []tool {
	return []tool{
		newTool(describeService, &mcp.Tool{
			Name: "describe_service", Annotations: readOnly,
			Description: "List the languages, and the profiles with their limits.",
		}),
		newTool(run, &mcp.Tool{
			Name: "run",
			Description: `Compile and run source in a language (c, cpp, java, python, javascript, go, shell),
or else a command, in a new sandbox. Give stdin and expected, or cases, to have the output judged.
The result has the outcome, the output and an explanation.
memory_bytes, cpu_ms, wall_ms, network and filesystem can only tighten the profile.`,
		}),
		newTool(createSandbox, &mcp.Tool{
			Name: "create_sandbox",
			Description: `Create a sandbox that keeps the files in /tmp between commands.
Its time limits are for its whole life. The default profile, judge, lasts seconds and kills a program that starts
another; for a shell or longer work, choose one such as adversarial.`,
		}),
		newTool(execute, &mcp.Tool{
			Name: "exec",
			Description: `Run a command in a sandbox's /tmp, and wait for its end.
The command is a program and its arguments, with no shell. Each of env is NAME=value.
timeout_ms ends the command and leaves the sandbox alive.`,
		}),
		newTool(putFile, &mcp.Tool{
			Name: "put_file", Description: "Write an executable file in a sandbox, and the folders above it.",
		}),
		newTool(getFile, &mcp.Tool{Name: "get_file", Annotations: readOnly, Description: "Read a file of a sandbox."}),
		newTool(destroySandbox, &mcp.Tool{
			Name: "destroy_sandbox", Description: "End a sandbox, and discard its files.",
		}),
	}
})

func describeService(x *exchange, _ nothing) (access.Catalogue, error) { return x.Catalogue() }

func run(x *exchange, in sandbox.RunRequest) (sandbox.Result, error) {
	return x.reserveFor(x.Run(x.ctx, in, sandbox.Progress{}))
}

func createSandbox(x *exchange, in sandbox.Confinement) (sandbox.Sandbox, error) {
	return x.Create(x.ctx, in)
}

func execute(x *exchange, in execInput) (sandbox.Result, error) {
	return x.reserveFor(x.Exec(x.ctx, in.ID, in.ExecRequest, sandbox.Progress{}))
}

func destroySandbox(x *exchange, in target) (nothing, error) { return nothing{}, x.Destroy(in.ID) }

func (x *exchange) reserveFor(result sandbox.Result, err error) (sandbox.Result, error) {
	return result, cmp.Or(err, x.reserve(access.OutputSize(result)))
}

func putFile(x *exchange, in putInput) (nothing, error) {
	if err := x.reserve(int64(len(in.Content))); err != nil {
		return nothing{}, err
	}
	content, err := in.reader()
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, x.PutFile(in.ID, in.Path, content)
}

func (f file) reader() (io.Reader, error) {
	if !f.IsBase64 {
		return strings.NewReader(f.Content), nil
	}
	decoded, err := base64.StdEncoding.DecodeString(f.Content)
	if err != nil {
		return nil, fmt.Errorf("content: %w", err)
	}
	return bytes.NewReader(decoded), nil
}

func getFile(x *exchange, in fileInput) (file, error) {
	var spooled spool.Buffer
	defer spooled.Close()
	if err := x.CopyFile(&spooled, in.ID, in.Path); err != nil {
		return file{}, err
	}
	if err := x.reserve(spooled.Len()); err != nil {
		return file{}, err
	}
	content, err := spooled.Bytes()
	return fileOf(content), err
}

func fileOf(content []byte) file {
	if isText(content) {
		return file{Content: string(content)}
	}
	return file{base64.StdEncoding.EncodeToString(content), true}
}

// isText is false with a NUL, which would take 13 bytes in the answer.
func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }
