// Command bench measures Payhook's real programs beside their baselines, in one
// run on one machine. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

// job is a group of rows that -rows can pick.
type job struct {
	name, about string
	run         func(*bench, context.Context) error
}

var jobs = []job{
	{"reuse", "deliveries a second on SQLite, reusing connections, and memory in that burst", (*bench).reuse},
	{"random", "the same with random ids", (*bench).random},
	{"fresh", "the same with a fresh TLS connection each", (*bench).fresh},
	{"postgres", "the same on PostgreSQL, reusing connections", (*bench).postgres},
	{"latency", "ingest to receipt at 100 events a second", (*bench).latency},
	{"backlog", "memory with many messages waiting", (*bench).backlog},
	{"provider", "apply and plan beside the restapi provider", (*bench).provider},
	{"crowd", "a small plan in a source with many endpoints", (*bench).crowd},
	{"log", "reads and resends as the log grows a hundredfold", (*bench).largeLog},
	{"fleet", "secrets, resends, query, reconcile and the command line, by number of endpoints", (*bench).fleet},
	{"upkeep", "backup, replay, crash recovery, retention and migration, by number of messages", (*bench).upkeep},
}

// options are the command's flags.
type options struct {
	jobs     []job
	duration time.Duration
	scale    float64
	ids      rig.IDs
	seeds    string
	profiles string
	markdown bool
}

func parseOptions() options {
	o := options{jobs: jobs, ids: rig.Ascending}
	flag.Func("rows", "run only these `groups`, separated by commas", func(list string) (err error) {
		o.jobs, err = pickJobs(list)
		return err
	})
	flag.Func("ids", "the `order` of webhook and transaction ids: ascending (default) or random", func(text string) error {
		if o.ids = rig.IDs(text); o.ids != rig.Ascending && o.ids != rig.Random {
			return errors.New("use ascending or random")
		}
		return nil
	})
	flag.DurationVar(&o.duration, "duration", 30*time.Second, "how long each load runs, up to 10m")
	flag.Float64Var(&o.scale, "scale", 1, "multiply every store and configuration size by this, such as 0.01")
	flag.StringVar(&o.seeds, "seeds", "", "keep seeded stores in this `folder`, for later runs on the same day")
	flag.StringVar(&o.profiles, "profile", "", "write the gateway's CPU profiles to this `folder`")
	flag.BoolVar(&o.markdown, "markdown", false, "print the tables as Markdown")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Options:")
		flag.PrintDefaults()
		fmt.Fprintln(os.Stderr, "Groups:")
		for _, j := range jobs {
			fmt.Fprintf(os.Stderr, "  %-9s %s\n", j.name, j.about)
		}
	}
	flag.Parse()
	if flag.NArg() > 0 || o.scale <= 0 || o.duration < time.Second || o.duration > 10*time.Minute {
		log.Fatal("give only options, with -scale above 0 and -duration from 1s to 10m; -h lists them")
	}
	return o
}

func pickJobs(list string) (picked []job, _ error) {
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(jobs, func(j job) bool { return strings.EqualFold(j.name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of the groups below", name)
		}
		picked = append(picked, jobs[i])
	}
	return picked, nil
}

// sized applies -scale to a full size.
func (o options) sized(full int) int { return max(1, int(float64(full)*o.scale)) }

func main() {
	log.SetFlags(log.Ltime)
	var err error
	if len(os.Args) > 1 && os.Args[1] == relayCommand {
		err = runRelay(os.Args[2:])
	} else {
		err = run(parseOptions())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// run goes on after a group that fails, and reports it at the end.
func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: o}
	if b.payhook, err = tfrun.BuildPayhook(ctx); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "payhook-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.sink, err = startSink(b.dir); err != nil {
		return err
	}
	defer b.sink.Close()

	start := time.Now()
	for _, j := range o.jobs {
		if ctx.Err() != nil {
			break
		}
		log.Printf("%s: %s", j.name, j.about)
		if failure := b.runJob(ctx, j); failure != nil {
			log.Printf("%s failed: %v", j.name, failure)
			err = errors.Join(err, fmt.Errorf("%s failed, so its rows are missing", j.name))
		}
	}
	return errors.Join(err, ctx.Err(), b.print(os.Stdout, time.Since(start)))
}
