package main

import (
	"hardened/internal/released"
	"testing"
)

func TestReleasedCommandsAndFlags(t *testing.T) { released.CheckFlags(t, "hardened", newApp()) }
