//go:build !linux

package rig

import (
	"errors"
	"fmt"
	"os/exec"
)

func endWithParent(*exec.Cmd) {}

// PeakMemory is measured on Linux only.
func (p *Process) PeakMemory() (int64, error) {
	return 0, fmt.Errorf("peak memory is measured on Linux only: %w", errors.ErrUnsupported)
}
