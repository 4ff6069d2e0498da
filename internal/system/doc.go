// Package system holds the tests that run the payhook command as real
// processes: killed, starved of disk, replicated, backed up and restored.
package system
