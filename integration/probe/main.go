// Command probe makes one forbidden call or reaches one limit, harmlessly, and prints how that went:
// "ok", or the name of the error.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

var probes = map[string]func(args []string) error{
	"call": call, "latencies": latencies, "mount": mount, "int80": int80, "type": typeIntoTerminal, "survive": survive, "race": race,
	"connect": connect, "send": send, "fastopen": fastOpen, "ping": ping, "lookup": lookup, "serve": serve, "detour": detour, "impersonate": impersonate,
	"dial": dial, "connects": connects, "download": download, "upload": upload, "hoard": hoard,
	"allocate": allocate, "fork": fork, "open": open, "spin": spin,
	"sleep": sleep, "hold": hold, "flood": flood, "fill": fill, "breed": breed, "crash": crash,
	"start": start, "become": become, "memfd": runFromMemory, "pose": pose,
	"intrude": intrude, "filtered": filtered, "root": asRoot,
	"pester": pester, "wait": wait, "notify": notify,
}

func main() {
	playSudo()
	if len(os.Args) < 2 || probes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: probe NAME [ARGUMENT...]")
		os.Exit(2)
	}
	err := probes[os.Args[1]](os.Args[2:])
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		fmt.Println(unix.ErrnoName(errno))
	} else if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		fmt.Println("NXDOMAIN")
	} else if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("ok")
	}
}

func number(text string) int {
	value, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		panic(err)
	}
	return int(value)
}

func another(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Stdout = os.Stdout
	return cmd
}

// wait says that it is waiting, and ends at SIGTERM.
func wait([]string) error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	fmt.Println("waiting")
	<-stop
	return nil
}

// notify tells a service manager that it is ready, and something that is none of its business.
func notify([]string) error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Sendto(socket, []byte("MAINPID=1\nREADY=1"), 0, &unix.SockaddrUnix{Name: os.Getenv("NOTIFY_SOCKET")}), wait(nil))
}
