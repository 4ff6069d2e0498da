// Package reconcile compares a gateway with the Terraform configurations that
// manage it, reports what is off, and puts right what is safe to do unattended.
//
// A pass keeps nothing for the next one, so runs from a scheduler behave as
// the passes of one long watch do.
package reconcile

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

// Config configures a [Reconciler]. The CLI inherits this process's environment.
type Config struct {
	Client *client.Client
	// Dirs are initialised root modules that manage the client's gateway.
	Dirs []string
	// Terraform is the CLI's name or path. Empty means the one that initialised each folder.
	Terraform   string
	VarFiles    []string
	LockTimeout time.Duration
	// ManagedElsewhere holds endpoints, by id or source-name/endpoint-name, not to report as unmanaged.
	ManagedElsewhere []string
	Apply            bool
	Resend           bool
	// Interval is the wait between passes, and 0 for a single pass.
	Interval time.Duration
}

// Reconciler runs passes, one at a time.
type Reconciler struct {
	config Config
	client *client.Client
	roots  []*root
}

// New refuses what no later pass could mend, such as a missing folder or CLI.
func New(config Config) (*Reconciler, error) {
	r := &Reconciler{config: config, client: config.Client}
	seen := map[string]bool{}
	for _, dir := range config.Dirs {
		path, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		if seen[path] {
			continue
		}
		seen[path] = true
		root, err := newRoot(dir, config)
		if err != nil {
			return nil, err
		}
		r.roots = append(r.roots, root)
	}
	return r, nil
}

// Watch runs passes until ctx ends, which is no error, or show fails. It shows
// a report only when it says something new, so an error that lasts is shown once.
func (r *Reconciler) Watch(ctx context.Context, show func(*Report) error) error {
	var last *Report
	for {
		report := r.Pass(ctx)
		news := last == nil || !reflect.DeepEqual(last.Findings, report.Findings) || !slices.Equal(last.Errors, report.Errors)
		if news && ctx.Err() == nil {
			if err := show(report); err != nil {
				return err
			}
		}
		last = report
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(r.config.Interval):
		}
	}
}

// Pass checks everything once. The report holds whatever was found or done before an error.
func (r *Reconciler) Pass(ctx context.Context) *Report {
	p := &pass{
		Reconciler: r,
		report:     newReport(),
		sources:    map[string]*resource{},
		endpoints:  map[string]*resource{},
	}
	p.fail(p.run(ctx))
	p.report.finish()
	return p.report
}

// pass is one pass under way.
type pass struct {
	*Reconciler
	report *Report
	now    time.Time // on the gateway's clock, when the pass began
	// sources and endpoints are those of every folder's state, by id.
	sources, endpoints map[string]*resource
}

func (p *pass) run(ctx context.Context) error {
	info, err := p.client.Info(ctx)
	if err != nil {
		return err
	}
	p.now = info.Now
	if p.config.Resend && !api.Allows(info.Scopes, api.ScopeOperate) {
		return fmt.Errorf("--resend needs a token with the %s scope, and %q has %v: use another token, or leave --resend out", api.ScopeOperate, info.Actor, info.Scopes)
	}
	for _, root := range p.roots {
		if err := p.reconcileRoot(ctx, root); err != nil {
			return err
		}
	}
	found, err := p.survey(ctx)
	if err == nil && p.config.Resend && p.resend(ctx, found.endpoints) {
		found, err = p.survey(ctx)
	}
	if err != nil {
		return err
	}
	return p.reportHealth(ctx, found)
}

// reconcileRoot plans one folder, repairs what it may, and reports the rest.
func (p *pass) reconcileRoot(ctx context.Context, root *root) error {
	if err := root.checkWorkspace(ctx); err != nil {
		return err
	}
	var (
		current  *plan
		findings []Finding
		outcome  repair
	)
	inspect := func(planned *plan) (err error) {
		if err := p.checkGateway(ctx, root, planned); err != nil {
			return err
		}
		current = planned
		findings, err = p.describe(ctx, planned)
		return err
	}
	err := root.withPlan(ctx, nil, func(planned *plan) error {
		if err := inspect(planned); err != nil || !p.config.Apply {
			return err
		}
		var err error
		outcome, err = p.repair(ctx, root, planned)
		p.fail(err) // One update that is refused must not hide the other findings.
		return nil
	})
	if err != nil {
		return err
	}

	// Only a new plan shows what an apply, whole or partial, has put right.
	if len(outcome.applied) > 0 {
		before := findings
		if err := root.withPlan(ctx, nil, inspect); err != nil {
			return fmt.Errorf("checking the updates made to %s: %w", count(len(outcome.applied), "endpoint"), err)
		}
		findings = append(findings, outcome.repaired(before, current)...)
	}
	for _, f := range findings {
		if held := outcome.held[f.Address]; held != nil && f.State == Open {
			f.Held, f.Details = held.reason, append(f.Details, held.details...)
			f.Remedy = "Review the plan and apply it yourself, or change the configuration"
		}
		if len(p.roots) > 1 {
			f.Dir = root.dir
		}
		p.add(f)
	}
	maps.Copy(p.sources, current.sources)
	maps.Copy(p.endpoints, current.endpoints)
	return nil
}

// checkGateway refuses a plan that is not about the client's gateway, whose
// health and audit log would otherwise be mistaken for those of the configuration's.
func (p *pass) checkGateway(ctx context.Context, root *root, planned *plan) error {
	if !planned.hasPayhook {
		return fmt.Errorf("the configuration in %s has no Payhook source or endpoint: give --dir the folder that has them", root.dir)
	}
	for _, index := range []map[string]*resource{planned.sources, planned.endpoints} {
		if len(index) == 0 {
			continue
		}
		id := slices.Min(slices.Collect(maps.Keys(index)))
		same, err := p.onGateway(ctx, id, index[id])
		if err != nil || same {
			return err
		}
		return fmt.Errorf("%s in %s is not on the gateway that reconcile was given: set PAYHOOK_URL or --url to the gateway that the provider uses", index[id].Address, root.dir)
	}
	return nil
}

func (p *pass) add(findings ...Finding) { p.report.Findings = append(p.report.Findings, findings...) }

func (p *pass) fail(err error) {
	if err != nil && !slices.Contains(p.report.Errors, err.Error()) {
		p.report.Errors = append(p.report.Errors, err.Error())
	}
}

// readers is how many reads a pass sends to the gateway at once.
const readers = 8

// mapConcurrently calls f for each item, and returns the results in the items' order.
func mapConcurrently[T, R any](ctx context.Context, items []T, limit int, f func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = f(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
