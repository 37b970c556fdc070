package main

import (
	"context"
	"hardened/internal/version"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"
)

var implementation = &mcp.Implementation{Name: "hardened", Version: version.Number}

func mcpCommand() *cli.Command {
	return asClient(0, 0, relayMCP, &cli.Command{
		Name: "mcp", Usage: "offer the MCP tools of lasting sandboxes on stdin and stdout",
	})
}

func relayMCP(r remote) error {
	session, err := r.dialMCP(r.ctx)
	if err != nil {
		return err
	}
	listed, err := session.ListTools(r.ctx, nil)
	_ = session.Close()
	if err != nil {
		return err
	}
	server := mcp.NewServer(implementation, &mcp.ServerOptions{
		Instructions: session.InitializeResult().Instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range listed.Tools {
		server.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result, err := r.callTool(ctx, call.Params)
			if err != nil {
				result = &mcp.CallToolResult{}
				result.SetError(advise(err, addressOf(r.Context)))
			}
			return result, nil
		})
	}
	messages, sink := io.Pipe()
	go func() { sink.CloseWithError(passMessages(os.Stdin, sink, os.Stdout)) }()
	transport := &mcp.IOTransport{Reader: messages, Writer: os.Stdout, MaxLineLength: -1} // it is bounded already
	if err := server.Run(r.ctx, transport); r.ctx.Err() == nil {
		return err
	}
	return nil
}

// callTool has a session for each call, so that a restart of the service fails no later one.
func (r remote) callTool(ctx context.Context, call *mcp.CallToolParamsRaw) (*mcp.CallToolResult, error) {
	session, err := r.dialMCP(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	params := &mcp.CallToolParams{Name: call.Name}
	if len(call.Arguments) > 0 {
		params.Arguments = call.Arguments
	}
	return session.CallTool(ctx, params)
}

func (r remote) dialMCP(ctx context.Context) (*mcp.ClientSession, error) {
	// The SDK would not say why the service cannot be reached, or has refused the token.
	if _, err := r.client.Templates(ctx); err != nil {
		return nil, err
	}
	endpoint, httpClient := r.client.MCP()
	transport := &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: httpClient, DisableStandaloneSSE: true}
	return mcp.NewClient(implementation, nil).Connect(ctx, transport, nil)
}
