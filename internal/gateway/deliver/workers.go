package deliver

import "terraform-provider-payhook/internal/gateway/store"

// maxResting is how many workers may wait for a job. Waking one costs less
// than growing a new goroutine's stack to the depth of an HTTPS request.
const maxResting = 256

// task is a job that its lane has counted as in flight.
type task struct {
	lane *lane
	job  store.Job
}

// startWorkers needs d.mu.
func (d *Dispatcher) startWorkers(l *lane) {
	for job, ok := l.next(); ok; job, ok = l.next() {
		if last := len(d.resting) - 1; last >= 0 {
			d.resting[last] <- task{l, job}
			d.resting = d.resting[:last]
		} else {
			d.workers.Go(func() { d.work(task{l, job}) })
		}
	}
}

// work attempts t, then its lane's next jobs, and then whatever it is given while it rests.
func (d *Dispatcher) work(t task) {
	wake := make(chan task, 1)
	for working := true; working; {
		var result finished
		sent := false
		if !d.draining.Load() {
			result, sent = d.attempt(d.attempting, t.job)
		}

		d.mu.Lock()
		l := t.lane
		if sent {
			d.finished = append(d.finished, result)
			l.answers = result.StatusCode != 0
		} else {
			d.unsent = append(d.unsent, t.job)
		}
		l.inFlight--
		d.lanes.account(l)
		t.job, working = l.next()
		rests := !working && !d.draining.Load() && len(d.resting) < maxResting
		if rests {
			d.resting = append(d.resting, wake)
		}
		wanted := d.lanes.wantsMore(l, result.At)
		d.mu.Unlock()

		d.wakeRecorder.send()
		if wanted {
			d.wakeScheduler.send()
		}
		if rests {
			t, working = <-wake
		}
	}
}

// drain ends the resting workers, and makes the others give back the jobs that they have not started.
func (d *Dispatcher) drain() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining.Store(true)
	for _, wake := range d.resting {
		close(wake)
	}
	d.resting = nil
}
