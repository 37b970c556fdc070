package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// dial ADDRESS [NETWORK [COUNT]] connects, and hands each connection to whoever holds the other end of descriptor 3.
func dial(args []string) (err error) {
	args = append(args, []string{"tcp", "1"}[len(args)-1:]...)
	for i := 0; err == nil && i < number(args[2]); i++ {
		err = handOut(args[1], args[0])
	}
	return err
}

func handOut(network, address string) error {
	conn, err := net.DialTimeout(network, address, patience)
	if err != nil {
		return err
	}
	file, err := conn.(*net.TCPConn).File()
	if err != nil {
		return err
	}
	return unix.Sendmsg(3, []byte{0}, unix.UnixRights(int(file.Fd())), nil, 0)
}

func resolved(address string) (string, error) {
	host, port, _ := net.SplitHostPort(address)
	found, err := net.DefaultResolver.LookupIP(context.Background(), "ip4", host)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(found[0].String(), port), nil
}

// connects ADDRESS COUNT prints the median time, in nanoseconds, to connect and hear an echo.
func connects(args []string) error {
	address, err := resolved(args[0])
	var times []time.Duration
	for err == nil && len(times) < number(args[1]) {
		start := time.Now()
		err = connect([]string{"tcp", address})
		times = append(times, time.Since(start))
	}
	if err == nil {
		slices.Sort(times)
		fmt.Println(times[len(times)/2].Nanoseconds())
	}
	return err
}

// download ADDRESS MEBIBYTES prints the time, in nanoseconds, to read so much.
func download(args []string) error {
	conn, err := net.DialTimeout("tcp", args[0], patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	start, buffer := time.Now(), make([]byte, 128<<10)
	for range number(args[1]) * 8 {
		if _, err := io.ReadFull(conn, buffer); err != nil {
			return err
		}
	}
	fmt.Println(time.Since(start).Nanoseconds())
	return nil
}

// hoard ADDRESS COUNT keeps so many connections open, each of which must echo.
func hoard(args []string) error {
	address, err := resolved(args[0])
	for held := 0; err == nil && held < number(args[1]); held++ {
		var conn net.Conn
		if conn, err = net.DialTimeout("tcp", address, patience); err == nil {
			defer conn.Close()
			err = echo(conn)
		}
	}
	return err
}
