//go:build unix

package storetest

import (
	"os"
	"os/exec"
	"syscall"
)

const nobody = 65534

// unprivileged makes cmd run in dir, as its owner, and not as root, which PostgreSQL refuses.
func unprivileged(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return os.Chown(dir, nobody, nobody)
}
