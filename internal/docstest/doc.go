// Package docstest checks the examples and the manual against the real programs.
package docstest
