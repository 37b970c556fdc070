//go:build !amd64

package main

import "errors"

func int80([]string) error { return errors.New("a 64-bit process has no other ABI here") }
