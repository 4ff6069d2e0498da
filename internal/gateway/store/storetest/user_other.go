//go:build !unix

package storetest

import "os/exec"

// unprivileged makes cmd run in dir.
func unprivileged(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	return nil
}
