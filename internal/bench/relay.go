package main

import (
	"context"
	"flag"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

// relayCommand, as its first argument, makes this program the baseline.
const relayCommand = "relay"

// startRelay starts the baseline in a process of its own, which runs until the job ends, at the latest.
func (b *bench) startRelay(ctx context.Context, reuse bool) (*rig.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append([]string{relayCommand, "--reuse=" + strconv.FormatBool(reuse)}, b.sink.Args()...)
	process, err := rig.Launch(ctx, exec.CommandContext(ctx, self, args...))
	if err == nil {
		b.atEnd(process.Stop)
	}
	return process, err
}

// relay verifies, signs and forwards each webhook with the gateway's own code, and stores nothing.
type relay struct {
	sender            *egress.Sender
	reuse             bool
	inbound, outbound []platform.Key
}

func (rl *relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, now := platform.Bank, time.Now()
	body := make([]byte, rig.EventBytes)
	if _, err := io.ReadFull(r.Body, body); err != nil || p.Verify(r.Header, body, rl.inbound, platform.Layout{}, now) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	header := http.Header{"Content-Type": r.Header["Content-Type"]}
	p.Sign(header, rl.outbound, platform.Layout{}, r.Header.Get(platform.HeaderWebhookID), body, now)
	result := rl.sender.Send(context.WithoutCancel(r.Context()), egress.Request{
		URL: rig.SinkURL(r.PathValue("name")), Header: header, Body: body, Reuse: rl.reuse, ConnectTimeout: p.ConnectTimeout, Timeout: p.Timeout,
	})
	if !result.OK() {
		w.WriteHeader(http.StatusBadGateway)
	}
}

// runRelay serves until SIGTERM.
func runRelay(args []string) (err error) {
	rl := &relay{inbound: []platform.Key{platformKey}, outbound: []platform.Key{platform.Bank.NewKey()}}
	config := egress.Config{ConnectTo: []string{""}}
	flags := flag.NewFlagSet(relayCommand, flag.ExitOnError)
	flags.BoolVar(&rl.reuse, "reuse", false, "keep connections to the sink")
	flags.StringVar(&config.CAFile, "ca-file", "", "as for payhook serve")
	flags.StringVar(&config.ConnectTo[0], "connect-to", "", "as for payhook serve")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if rl.sender, err = egress.New(config); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /in/bank/{name}", rl)
	failed := make(chan error, 1)
	go func() { failed <- (&http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}).Serve(socket) }()
	url := "http://" + socket.Addr().String()
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("listening", "url", url, "ingest_url", url)
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}
