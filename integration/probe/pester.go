package main

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// pester calls|connections|names COUNT [ADDRESS] tries one forbidden thing so many times, each time another if it can. It fails if one works.
func pester(args []string) error {
	try := map[string]func(round int) error{
		"calls":       func(int) error { return unix.Unshare(0) },
		"connections": func(round int) error { return connect([]string{"tcp", args[2] + ":" + strconv.Itoa(1024+round%60000)}) },
		"names":       func(round int) error { return lookup([]string{fmt.Sprintf("name%d.example.org", round)}) },
	}[args[0]]
	for round := range number(args[1]) {
		if try(round) == nil {
			return fmt.Errorf("number %d was allowed", round)
		}
	}
	return nil
}
