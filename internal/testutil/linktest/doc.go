// Package linktest has only tests, which check that the links of the manual lead somewhere.
package linktest
