package monitor

import "context"

// RunOnce does what is due now.
func (a *Alerter) RunOnce(ctx context.Context) error {
	_, err := a.runOnce(ctx)
	return err
}

// Quoted is text as a notice shows it.
var Quoted = quoted
