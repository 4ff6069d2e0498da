// Package rig runs the payhook command as a real process and sends it signed
// load, on loopback only. The system tests and the benchmark share it.
package rig

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience bounds every wait. It is generous because the machine may be busy.
const patience = 3 * time.Minute

// keptLines is how much of the end of a process's log is kept.
const keptLines = 200

// Process is a running server that logs JSON lines to standard error.
type Process struct {
	// URL and IngestURL are from its "listening" line.
	URL, IngestURL string

	cmd *exec.Cmd
	// done is closed once the process has ended and exit is set.
	done chan struct{}
	exit error

	mu    sync.Mutex
	lines []string
}

// Launch starts cmd and returns once it logs that it is listening. If it ends
// first, the error holds its log and wraps its [exec.ExitError].
func Launch(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	endWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	listening := make(chan struct{})
	go func() {
		defer close(p.done)
		p.follow(stderr, listening)
		p.exit = cmd.Wait()
	}()
	select {
	case <-listening:
		return p, nil
	case <-p.done:
		return nil, errors.Join(p.exit, fmt.Errorf("%s ended before it listened:\n%s", cmd.Path, p.Log()))
	case <-ctx.Done():
		p.Kill()
		return nil, ctx.Err()
	case <-time.After(patience):
		p.Kill()
		return nil, fmt.Errorf("%s did not listen within %s:\n%s", cmd.Path, patience, p.Log())
	}
}

func (p *Process) follow(log io.Reader, listening chan<- struct{}) {
	for reader := bufio.NewReader(log); ; {
		line, err := reader.ReadString('\n')
		p.mu.Lock()
		p.lines = append(p.lines[max(0, len(p.lines)-keptLines):], line)
		p.mu.Unlock()
		if err != nil {
			return
		}
		var entry struct {
			Msg       string `json:"msg"`
			URL       string `json:"url"`
			IngestURL string `json:"ingest_url"`
		}
		if listening != nil && json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "listening" {
			p.URL, p.IngestURL = entry.URL, entry.IngestURL
			close(listening)
			listening = nil
		}
	}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log is the end of what the process has logged.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines, "")
}

// Kill ends the process with SIGKILL, if it still runs, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Stop sends SIGTERM and waits. Any end but exit code 0 is an error.
func (p *Process) Stop() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.Kill()
		return err
	}
	select {
	case <-p.done:
	case <-time.After(patience):
		p.Kill()
	}
	if p.exit != nil {
		return fmt.Errorf("%s did not stop cleanly: %w\n%s", p.cmd.Path, p.exit, p.Log())
	}
	return nil
}

// CPU waits for the process to end, and returns the processor time that it used.
func (p *Process) CPU() time.Duration {
	<-p.done
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Await calls check until it reports done or fails. It gives up after some minutes.
func Await(ctx context.Context, what string, check func() (done bool, err error)) error {
	start := time.Now()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		waited := time.Since(start)
		if waited > patience {
			return fmt.Errorf("waited %s for %s", patience, what)
		}
		// The pause grows with the wait, so it adds little to a time that is measured.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Millisecond+waited/20, 200*time.Millisecond)):
		}
	}
}
