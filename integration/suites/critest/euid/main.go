//go:build lane

// Euid stands in for the setuid program of critest's nonewprivs image. Busybox would drop the privilege itself.
package main

import (
	"fmt"
	"os"
)

func main() { fmt.Println("Effective uid:", os.Geteuid()) }
