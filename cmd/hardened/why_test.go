package main

import (
	"strings"
	"testing"
)

func TestAnEmptyNameIsNotTheLatestContainer(t *testing.T) {
	if _, err := answer("why", ""); err == nil || !strings.Contains(err.Error(), "name is empty") {
		t.Errorf("got %v", err)
	}
}
