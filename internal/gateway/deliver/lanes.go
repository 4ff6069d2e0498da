package deliver

import (
	"time"

	"terraform-provider-payhook/internal/gateway/store"
)

// These bound memory and sockets without letting one endpoint delay another.
// An endpoint that answers may use all its max_in_flight, and keeps a few jobs
// ready behind them. One that does not, or has not been tried, always has one
// attempt, and takes any more from a pool that all such endpoints share.
const (
	silentPool   = 256
	maxBusyLanes = 4096
	// Jobs held, as multiples of max_in_flight.
	freshDepth = 4
	otherDepth = 2
)

// lane is one endpoint's share of the dispatcher.
type lane struct {
	endpointID  int64
	maxInFlight int
	// answers is true if the latest attempt got an HTTP reply of any kind.
	answers bool

	inFlight, reserved int
	// fresh and other are leased and wait for a worker; fresh go first.
	fresh, other []store.Job
	// due is when each queue in the store has work; zero if none is known of.
	due [store.Queues]time.Time

	// pooled and busy are what the lane last counted for in its lanes.
	pooled, busy int
}

func (l *lane) held() int { return l.inFlight + l.reserved + len(l.fresh) + len(l.other) }

func (l *lane) push(job store.Job) {
	if job.Queue == store.Fresh {
		l.fresh = append(l.fresh, job)
	} else {
		l.other = append(l.other, job)
	}
}

// next takes a job for a worker, if the endpoint may have one more in flight.
func (l *lane) next() (job store.Job, ok bool) {
	list := &l.fresh
	if len(l.fresh) == 0 {
		list = &l.other
	}
	if len(*list) == 0 || l.inFlight >= l.maxInFlight {
		return job, false
	}
	job, (*list)[0] = (*list)[0], store.Job{}
	*list = (*list)[1:]
	l.inFlight++
	return job, true
}

// lanes is every lane, and what they share.
type lanes struct {
	byID map[int64]*lane
	// backlogged holds the lanes with something in due.
	backlogged   map[int64]*lane
	pooled, busy int
}

func newLanes() lanes { return lanes{byID: map[int64]*lane{}, backlogged: map[int64]*lane{}} }

// of returns an endpoint's lane, with its current max_in_flight.
func (ls *lanes) of(e *store.Endpoint) *lane {
	l := ls.byID[e.ID]
	if l == nil {
		l = &lane{endpointID: e.ID}
		ls.byID[e.ID] = l
	}
	l.maxInFlight = e.Settings.MaxInFlight
	return l
}

// room is how many more jobs of a queue the lane may hold.
func (ls *lanes) room(l *lane, q store.Queue) int {
	held := l.held()
	switch {
	case held == 0 && ls.busy >= maxBusyLanes:
		return 0
	case !l.answers:
		own := 1 - min(held, 1)
		return max(0, min(l.maxInFlight-held, own+max(0, silentPool-ls.pooled)))
	case q == store.Fresh:
		return max(0, freshDepth*l.maxInFlight-held+len(l.other))
	default:
		return max(0, otherDepth*l.maxInFlight-held)
	}
}

func (ls *lanes) reserve(l *lane, n int) {
	l.reserved += n
	ls.account(l)
}

// account brings the shared totals up to date after a lane has changed.
func (ls *lanes) account(l *lane) {
	busy, pooled := min(l.held(), 1), 0
	if !l.answers {
		pooled = l.held() - busy
	}
	ls.busy, ls.pooled = ls.busy+busy-l.busy, ls.pooled+pooled-l.pooled
	l.busy, l.pooled = busy, pooled
}

func (ls *lanes) markDue(l *lane, q store.Queue, at time.Time) {
	if !at.IsZero() && (l.due[q].IsZero() || at.Before(l.due[q])) {
		l.due[q] = at
		ls.backlogged[l.endpointID] = l
	}
}

func (l *lane) isDue(q store.Queue, now time.Time) bool {
	return !l.due[q].IsZero() && !l.due[q].After(now)
}

// wantsMore reports whether a job that began at a time has left room that the store may have work for.
func (ls *lanes) wantsMore(l *lane, began time.Time) bool {
	if ls.busy >= maxBusyLanes-1 {
		return true
	}
	for q := range store.Queues {
		if l.isDue(q, began.Add(attemptLimit)) {
			return true
		}
	}
	return false
}

// nextDue is the earliest time after another at which a queue has work, or zero.
func (ls *lanes) nextDue(after time.Time) (next time.Time) {
	for _, l := range ls.backlogged {
		for _, at := range l.due {
			if at.After(after) && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
	}
	return next
}
