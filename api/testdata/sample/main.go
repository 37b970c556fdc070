// Command sample uses each public package as a program outside the module would.
package main

import (
	"context"
	"errors"
	"fmt"
	"hardened"
	"hardened/hooks"
	"hardened/hooks/monitor"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/runtime/shim"
	"hardened/sandbox"
	"hardened/sandbox/client"
	"hardened/sandbox/server"
	"log"
	"os"
)

func init() { runtime.Init() }

func main() {
	if len(os.Args) > 1 {
		log.Fatal(useTheNode(context.Background(), os.Args[1]))
	}
	node := policy.Node{
		Arch: "amd64", MaxOpenFiles: 1 << 20,
		Size: policy.Limits{Memory: 16 << 30, MilliCPUs: 8000, Tasks: 32768, OpenFiles: 1 << 20},
	}
	config, err := policy.ParseConfigFiles([]policy.File{
		{Name: "config.toml", Content: []byte(hardened.ExampleConfig())},
		{Name: "small.toml", Content: []byte("[profiles.small.limits]\nmemory = '256MiB'\ntasks = 64")},
	}, node)
	if err != nil {
		log.Fatal(err)
	}
	profile, _ := config.Profile("small")
	fmt.Printf("memory %d, tasks %d\n", profile.Limits.Memory, profile.Limits.Tasks)

	_, err = profile.Plan(policy.Request{Spec: runtime.ExampleSpec(), NoPivot: true}, node)
	_, isRefusal := errors.AsType[*policy.Refusal](err)
	fmt.Println("refused:", isRefusal)
}

// useTheNode needs root, and so is only compiled.
func useTheNode(ctx context.Context, job string) error {
	switch job {
	case "monitor":
		monitor.Init()
		return monitor.Keep(ctx, func() {})
	case "shim":
		return shim.Run(os.Args, hooks.Why)
	case "serve":
		_, err := server.Listen(server.Options{})
		return err
	case "run":
		service, err := sandbox.New(ctx, sandbox.Options{})
		if err != nil {
			return err
		}
		defer service.Close()
		_, err = service.Run(ctx, sandbox.RunRequest{Language: "python", Source: "print(1)"}, sandbox.Progress{})
		return err
	case "call":
		api, err := client.New("http://127.0.0.1:8080", "token")
		if err != nil {
			return err
		}
		defer api.Close()
		_, err = api.Run(ctx, client.RunRequest{Command: []string{"true"}}, client.Progress{})
		return err
	}
	if _, err := new(runtime.Runtime).Run(job, runtime.CreateOptions{Bundle: "."}); err != nil {
		return err
	}
	report, err := hooks.Why(job)
	if report.Verdict == record.Timeout {
		return errors.New(report.Reason)
	}
	return err
}
