package gvisor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hardened/internal/linux"
	"hardened/internal/plaintext"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
)

const (
	guestID   = "guest"
	errorLog  = "/errors.json"
	crashLog  = "/crash.txt"
	kernelPID = "/kernel.pid"
)

// runscCommand returns a command for the helper thread to start.
func runscCommand(args ...string) *exec.Cmd {
	// gVisor's own network stack would send packets that no cgroup program sees,
	// and its overlay would hide writes from the engine.
	flags := []string{"--root=/state", "--ignore-cgroups", "--network=host", "--overlay2=none"}
	cmd := exec.Command(runscProgram, slices.Concat(flags, args)...)
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a key at the terminal is the supervisor's to pass on
	return cmd
}

// runscCreate returns gVisor's kernel, which waits for its start. It is an orphan, and so our child.
func runscCreate(isRootReadOnly bool) (*os.Process, error) {
	access := "--file-access=shared" // or it would miss what the engine copies in
	if isRootReadOnly {
		access = "--file-access=exclusive"
	}
	create := runscCommand(access, "--log="+errorLog, "--panic-log="+crashLog, "--pod-init-config="+traceConfig,
		"create", "--bundle="+bundleFolder, "--pid-file="+kernelPID, guestID)
	create.Stdin, create.Stdout, create.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := create.Run(); err != nil {
		return nil, fmt.Errorf("runsc create: %w", explain(err))
	}
	pid, err := strconv.Atoi(string(readStart(kernelPID)))
	if err != nil {
		return nil, fmt.Errorf("runsc named no process: %w", err)
	}
	return os.FindProcess(pid)
}

func runscStart() error {
	if err := runscCommand("--log="+errorLog, "start", guestID).Run(); err != nil {
		return fmt.Errorf("runsc start: %w", explain(err))
	}
	return nil
}

// explain prefers the first complaint of any of gVisor's processes, of which the later ones follow.
func explain(err error) error {
	var first struct{ Msg string }
	if json.NewDecoder(bytes.NewReader(readStart(errorLog))).Decode(&first) == nil {
		return fmt.Errorf("%s (%w)", plaintext.Clip(first.Msg, 500), err)
	}
	if crash := lastCrash(); crash != "" {
		return fmt.Errorf("%s (%w)", crash, err)
	}
	return err
}

// lastCrash returns the first line of the kernel's stack dump, if it has left one.
func lastCrash() string {
	line, _, _ := bytes.Cut(bytes.TrimSpace(readStart(crashLog)), []byte("\n"))
	return plaintext.Clip(string(line), 500)
}

// readStart is for a file that gVisor can make as long as it likes.
func readStart(path string) []byte {
	content, _ := linux.ReadRegular(path, 16<<10)
	return content
}
