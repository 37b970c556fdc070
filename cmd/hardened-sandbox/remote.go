package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/internal/plaintext"
	"hardened/sandbox/client"
	"io/fs"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
)

const (
	tokenVariable = "HARDENED_SANDBOX_TOKEN"
	// wholeID is the length of an id that needs no looking up.
	wholeID       = 32
	maxSecretSize = 64 << 10
	many          = math.MaxInt
)

// lastingCommands are clients of the service.
func lastingCommands() []*cli.Command {
	return slices.Concat(
		[]*cli.Command{createCommand(), execCommand(), attachCommand(), copyCommand()},
		listCommands(), lifeCommands(), []*cli.Command{mcpCommand()})
}

// remote is one command's use of the service.
type remote struct {
	*cli.Context
	ctx    context.Context
	client *client.Client
}

// asClient completes a command that takes from least to most arguments.
func asClient(least, most int, action func(remote) error, command *cli.Command) *cli.Command {
	command.Category = "lasting sandboxes, through the service"
	command.UseShortOptionHandling = true
	command.Flags = append(command.Flags,
		&cli.StringFlag{
			Name: "address", Usage: "call the service at `ADDRESS`, which is unix:PATH or a URL",
			EnvVars: []string{"HARDENED_SANDBOX_ADDRESS"}, DefaultText: client.DefaultAddress,
		},
		textFlag("token-file", "read the token from `FILE`", "$"+tokenVariable),
		&cli.StringFlag{
			Name: "ca-file", Usage: "trust only the CA in `FILE` for https",
			EnvVars: []string{"HARDENED_SANDBOX_CA_FILE"},
		})
	act := func(c *cli.Context) error {
		if c.NArg() < least || c.NArg() > most {
			err := fmt.Errorf("%s takes its flags, and then %s", command.Name, cmp.Or(command.ArgsUsage, "nothing"))
			return cmdline.UsageError(c, err, false)
		}
		service, err := connect(c)
		if err != nil {
			return err
		}
		defer service.Close()
		return advise(action(remote{c, c.Context, service}), addressOf(c))
	}
	command.Action = func(c *cli.Context) error { return cmdline.ExitOf(act(c), failureCode(command)) }
	return command
}

func addressOf(c *cli.Context) string {
	return cmp.Or(plain(c.String("address")), client.DefaultAddress)
}

func connect(c *cli.Context) (_ *client.Client, err error) {
	token := os.Getenv(tokenVariable)
	if c.IsSet("token-file") {
		if token, err = readSecret(c.String("token-file")); err != nil {
			return nil, err
		}
	}
	var config *tls.Config
	if path := plain(c.String("ca-file")); path != "" {
		saved, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var certificates []byte
		for line := range strings.Lines(plain(string(saved))) { // PEM takes no indent, nor a joined file's mark
			certificates = append(certificates, plain(line)+"\n"...)
		}
		config = &tls.Config{RootCAs: x509.NewCertPool()}
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s has no certificate in PEM", path)
		}
	}
	return client.NewTLS(addressOf(c), token, config)
}

func readSecret(path string) (string, error) {
	secret, err := readFile(path, maxSecretSize)
	return plain(string(secret)), err
}

// plain takes away what an editor or a shell leaves around a value.
func plain(text string) string { return strings.TrimSpace(string(plaintext.Decode([]byte(text)))) }

// advise adds what to do to an error of reaching the service.
func advise(err error, address string) error {
	isDial := isUnsent(err)
	refusal, _ := errors.AsType[*client.Error](err)
	_, isUntrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case isDial && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)):
		return fmt.Errorf("no service is listening at %s; start one with: sudo hardened sandbox serve", address)
	case isDial && errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("only root may use %s; use sudo, or give --address and --token-file", address)
	case refusal != nil && refusal.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w; the token comes from --token-file or %s", err, tokenVariable)
	case isUntrusted:
		return fmt.Errorf("%w; for a private CA, give --ca-file", err)
	}
	return err
}

// failureCode keeps a failure of ours from looking like the process's own exit.
func failureCode(command *cli.Command) int {
	if command.Name == "exec" || command.Name == "attach" {
		return notRun
	}
	return 1
}

// find takes an id, or a prefix that only one has.
func (r remote) find(prefix string) (*client.Lasting, error) {
	if len(prefix) >= wholeID {
		return r.client.Lasting(prefix), nil
	}
	all, err := r.client.ListLasting(r.ctx)
	if err != nil {
		return nil, err
	}
	id, err := only("sandbox", prefix, all, func(d client.Description) string { return d.ID })
	return r.client.Lasting(id), err
}

func only[Item any](kind, prefix string, all []Item, idOf func(Item) string) (string, error) {
	all = slices.DeleteFunc(all, func(item Item) bool { return prefix == "" || !strings.HasPrefix(idOf(item), prefix) })
	switch len(all) {
	case 0:
		return "", fmt.Errorf("there is no %s %.64q", kind, prefix)
	case 1:
		return idOf(all[0]), nil
	}
	return "", fmt.Errorf("%.64q begins the id of more than one %s; give more of it", prefix, kind)
}

// onSandbox is for a command whose first argument is an id.
func onSandbox(action func(remote, *client.Lasting) error) func(remote) error {
	return func(r remote) error {
		box, err := r.find(r.Args().First())
		if err != nil {
			return err
		}
		return action(r, box)
	}
}
