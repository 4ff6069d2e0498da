package store

import (
	"time"
)

// AlertKey names one thing that notices are about: a topic of an endpoint or a source.
type AlertKey struct {
	SubjectID int64
	Topic     string
}

// AlertState is what was last said on a topic. Its meaning is the monitor's.
type AlertState struct {
	// Version is 0 for a topic on which nothing has been said.
	Version    int64
	State      string
	Mark       int64
	ChangedAt  time.Time
	QuietUntil time.Time
}

// Notice is one line for the alert URL.
type Notice struct {
	ID         int64
	Kind, Line string
}

// At is when the notice was made.
func (n Notice) At() time.Time { return timeOf(n.ID) }

// AlertStates reads the state of every topic.
func (v *View) AlertStates() (map[AlertKey]AlertState, error) { return v.alertStates(conditions{}) }

// AlertState reads the state of one topic.
func (v *View) AlertState(key AlertKey) (AlertState, error) {
	states, err := v.alertStates(conditions{}.and("subject_id = ? AND topic = ?", key.SubjectID, key.Topic))
	return states[key], err
}

func (v *View) alertStates(where conditions) (map[AlertKey]AlertState, error) {
	states := map[AlertKey]AlertState{}
	return states, v.query(`SELECT subject_id, topic, version, state, mark, changed_at, quiet_until FROM alert_states`+where.String(),
		where.args, func(scan scanner) error {
			var key AlertKey
			var s AlertState
			var changedAt, quietUntil int64
			err := scan(&key.SubjectID, &key.Topic, &s.Version, &s.State, &s.Mark, &changedAt, &quietUntil)
			s.ChangedAt, s.QuietUntil = fromMillis(changedAt), fromMillis(quietUntil)
			states[key] = s
			return err
		})
}

// AlertChange is a topic's next state, with the Version of the one that it
// follows, and the notice that says so, if any.
type AlertChange struct {
	AlertKey
	AlertState
	Notice Notice
}

// ChangeAlerts saves changes and queues their notices. It passes over one whose
// topic has moved on, so of replicas that see the same change only one tells it.
func (tx *Tx) ChangeAlerts(changes []AlertChange) error {
	rows := make([][]any, len(changes))
	for i, c := range changes {
		rows[i] = []any{c.SubjectID, c.Topic, c.Version + 1, c.State, c.Mark, millis(c.ChangedAt), millis(c.QuietUntil)}
	}
	saved, err := tx.each(`INSERT INTO alert_states (subject_id, topic, version, state, mark, changed_at, quiet_until)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (subject_id, topic) DO UPDATE SET version = excluded.version, state = excluded.state,
		mark = excluded.mark, changed_at = excluded.changed_at, quiet_until = excluded.quiet_until
		WHERE alert_states.version = excluded.version - 1`, rows)
	if err != nil {
		return err
	}
	var notices [][]any
	for i, c := range changes {
		if saved[i] > 0 && c.Notice.Line != "" {
			notices = append(notices, []any{tx.newID(), c.Notice.Kind, c.Notice.Line})
		}
	}
	_, err = tx.each(`INSERT INTO notices (id, kind, line) VALUES ($1, $2, $3)`, notices)
	return err
}

// ForgetAlerts removes the states of subjects that will never come back.
func (tx *Tx) ForgetAlerts(subjectIDs []int64) error {
	_, err := tx.exec(`DELETE FROM alert_states WHERE subject_id IN ` + inList(subjectIDs))
	return err
}

// Notices lists up to n waiting notices, oldest first.
func (v *View) Notices(n int) (notices []Notice, err error) {
	err = v.query(`SELECT id, kind, line FROM notices ORDER BY id`+limit(n), nil, func(scan scanner) error {
		var notice Notice
		err := scan(&notice.ID, &notice.Kind, &notice.Line)
		notices = append(notices, notice)
		return err
	})
	return notices, err
}

// RemoveNotices removes notices that have been posted.
func (tx *Tx) RemoveNotices(notices []Notice) error {
	ids := make([]int64, len(notices))
	for i, notice := range notices {
		ids[i] = notice.ID
	}
	_, err := tx.exec(`DELETE FROM notices WHERE id IN ` + inList(ids))
	return err
}

// noticeRetention is how long a notice waits for an alert URL that is down.
const noticeRetention = 7 * 24 * time.Hour

func (tx *Tx) pruneNotices() error {
	_, err := tx.exec(`DELETE FROM notices WHERE id < $1`, firstID(tx.Now.Add(-noticeRetention)))
	return err
}
