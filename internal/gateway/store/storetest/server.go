package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNoPostgres means that this machine has no PostgreSQL server programs.
var ErrNoPostgres = errors.New("PostgreSQL is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")

// Server is a throw-away PostgreSQL server on loopback.
type Server struct {
	// URL reaches its first database as the superuser.
	URL string

	bin, dir string
	port     int
	settings []string
	running  *process
}

// StartServer creates and starts a server. Settings such as "fsync=off" override PostgreSQL's defaults.
func StartServer(ctx context.Context, settings ...string) (*Server, error) {
	bin, err := programs()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "payhook-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, dir: dir, settings: settings}
	if err := s.create(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func programs() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", ErrNoPostgres
	}
	return filepath.Dir(slices.Max(found)), nil
}

func (s *Server) create(ctx context.Context) error {
	initdb := exec.CommandContext(ctx, filepath.Join(s.bin, "initdb"),
		"-D", filepath.Join(s.dir, "data"), "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	if err := unprivileged(initdb, s.dir); err != nil {
		return err
	}
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	if err := socket.Close(); err != nil {
		return err
	}
	s.port, _ = strconv.Atoi(port)
	s.URL = "postgres://postgres@127.0.0.1:" + port + "/postgres?sslmode=disable"
	return s.Start(ctx)
}

// process is a server under a shell that stops it, and removes its folder,
// should this program end without doing so.
type process struct {
	lifeline *os.File
	done     chan struct{}
}

// The shell waits on its standard input. A line means crash-stop; its end means clean up.
const supervise = `dir=$1; shift; "$@" >>"$dir/log" 2>&1 &
if read -r _; then kill -QUIT $!; wait; else kill -QUIT $!; wait; rm -rf "$dir"; fi`

// Start starts a stopped server on the same port and data, and waits until it answers.
func (s *Server) Start(ctx context.Context) error {
	args := []string{
		"-c", supervise, "sh", s.dir, filepath.Join(s.bin, "postgres"), "-D", filepath.Join(s.dir, "data"),
		"-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-c", "max_connections=400",
	}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", args...)
	if err := unprivileged(cmd, s.dir); err != nil {
		return err
	}
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd.Stdin = stdin
	if err := errors.Join(cmd.Start(), stdin.Close()); err != nil {
		return errors.Join(err, lifeline.Close())
	}
	p := &process{lifeline, make(chan struct{})}
	s.running = p
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	return s.await(ctx)
}

func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.URL)
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-ctx.Done():
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, log)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Crash stops the server at once, as a crash would: the next Start recovers from its log.
func (s *Server) Crash() error {
	p := s.running
	if p == nil {
		return nil
	}
	s.running = nil
	_, err := p.lifeline.WriteString("\n")
	<-p.done
	return errors.Join(err, p.lifeline.Close())
}

// Close stops the server and removes its data.
func (s *Server) Close() error { return errors.Join(s.Crash(), os.RemoveAll(s.dir)) }

// NewDatabase creates an empty database on the server at serverURL, and returns its URL and a function that drops it.
func NewDatabase(ctx context.Context, serverURL string) (databaseURL string, drop func() error, err error) {
	u, err := url.Parse(serverURL)
	if err != nil {
		return "", nil, err
	}
	name := "payhook_" + strings.ToLower(rand.Text())
	run := func(statement string) error {
		ctx := context.WithoutCancel(ctx)
		conn, err := pgx.Connect(ctx, serverURL)
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, statement)
		return errors.Join(err, conn.Close(ctx))
	}
	u.Path = "/" + name
	return u.String(), func() error { return run("DROP DATABASE " + name + " WITH (FORCE)") }, run("CREATE DATABASE " + name)
}
