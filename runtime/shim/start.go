package shim

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	bootstrap "github.com/containerd/containerd/api/runtime/bootstrap/v1"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/containerd/v2/pkg/shim"
	"google.golang.org/protobuf/proto"
)

const (
	serveAction = "serve"
	// listenerFD is where the server finds its socket.
	listenerFD    = 3
	maxParameters = 1 << 20
	podAnnotation = "io.kubernetes.cri.sandbox-id"
	// addressFile is in the bundle. containerd 1 reads it when it restarts.
	addressFile = "address"
)

// start tells containerd the address of the server for a task, and starts one unless its pod has one already.
func (in invocation) start() error {
	// From 2.3, containerd sends parameters and wants a message.
	// Before that it sends the runtime's options or nothing, and takes a bare address.
	var parameters bootstrap.BootstrapParams
	input, err := io.ReadAll(io.LimitReader(os.Stdin, maxParameters))
	if err != nil {
		return err
	}
	isModern := proto.Unmarshal(input, &parameters) == nil &&
		parameters.GetInstanceID() == in.id && parameters.GetNamespace() == in.namespace
	socketDir := filepath.Join(defaults.DefaultStateDir, "s")
	if isModern {
		socketDir = cmp.Or(parameters.GetSocketDir(), socketDir)
	}
	var spec struct{ Annotations map[string]string }
	if err := jsonfile.Read("config.json", &spec); err != nil {
		return err
	}
	// Anyone can claim a pod. With our name in the address, that leads to no shim of another runtime or profile.
	group := in.name + ":" + strconv.Quote(cmp.Or(spec.Annotations[podAnnotation], in.id))
	group = strings.ReplaceAll(group, "/", `\x2f`)
	address, err := shim.CreateSocketAddress(in.context(), socketDir, in.address, group, false)
	if err != nil {
		return err
	}
	if err := os.WriteFile(addressFile, []byte(address), 0o644); err != nil {
		return err
	}
	if err := in.ensureServer(address); err != nil {
		return fmt.Errorf("start the shim: %w", err)
	}
	if isModern {
		return answer(&bootstrap.BootstrapResult{Version: 3, Protocol: "ttrpc", Address: address})
	}
	_, err = io.WriteString(os.Stdout, address)
	return err
}

func (in invocation) ensureServer(address string) error {
	listener, err := shim.NewSocket(address)
	if shim.SocketEaddrinuse(err) {
		if shim.CanConnect(address) {
			return nil
		}
		_ = shim.RemoveSocket(address) // a dead server's
		listener, err = shim.NewSocket(address)
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.File()
	program, programErr := os.Executable()
	if err = errors.Join(err, programErr); err != nil {
		return err
	}
	server := exec.Command(program, "-namespace", in.namespace, "-id", in.id, "-address", in.address,
		"-debug="+strconv.FormatBool(in.isDebug), serveAction, address)
	server.Args[0] = os.Args[0]
	server.ExtraFiles = []*os.File{socket}
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	server.Dir = "/" // a pod's first bundle may go before the rest
	// That socket is containerd's way to its service manager, and not a container's.
	isNotifySocket := func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") }
	server.Env = slices.DeleteFunc(os.Environ(), isNotifySocket)
	if log, err := os.OpenFile("log", os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		server.Stderr = log
	}
	if err := server.Start(); err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	_ = shim.AdjustOOMScore(server.Process.Pid) // it only orders the kernel's victims
	return nil
}
