// Package deptest has only tests, which hold the rules on what each part of the project may import.
package deptest
