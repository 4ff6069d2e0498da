package store

import (
	"bytes"
	"context"
	"encoding/json"

	"terraform-provider-payhook/internal/api"
)

// Caller is who asks for a change.
type Caller struct {
	// Actor is the name of the token, and Via the program that the request named.
	Actor, Via string
	// IdempotencyKey is empty when the request had none. Request is then unused;
	// otherwise it is the route and body, and only its digest is stored.
	IdempotencyKey, Request string
}

type callerKey struct{}

// WithCaller notes who is behind the changes made with the returned context.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf is the caller noted in ctx, or the gateway itself.
func CallerOf(ctx context.Context) Caller {
	if c, ok := ctx.Value(callerKey{}).(Caller); ok {
		return c
	}
	return Caller{Actor: api.GatewayActor}
}

// ErrKeyReused is the problem for an Idempotency-Key that came with another request before.
var ErrKeyReused error = api.Errorf(api.ErrKeyReused, "this Idempotency-Key was already used for a different request: use a new key for each operation")

// Change is [Store.Update] on behalf of the caller in ctx, with a result. Under
// an idempotency key the result is stored with the change, so it must hold no
// secret, and a repeat returns it without running change.
func Change[T any](ctx context.Context, s *Store, change func(*Tx) (T, error)) (result T, err error) {
	caller := CallerOf(ctx)
	err = s.Update(ctx, func(tx *Tx) (err error) {
		tx.caller = caller
		if caller.IdempotencyKey == "" {
			result, err = change(tx)
			return err
		}
		key, request := s.Digest("idempotency key", caller.Actor, caller.IdempotencyKey), s.Digest("request", caller.Request)
		var first, reply []byte
		found, err := tx.one(`SELECT request, reply FROM idempotency WHERE key_hash = $1`, []any{key}, &first, &reply)
		switch {
		case err != nil:
			return err
		case found && !bytes.Equal(first, request):
			return ErrKeyReused
		case found:
			return json.Unmarshal(reply, &result)
		}
		if result, err = change(tx); err != nil {
			return err
		}
		if reply, err = json.Marshal(result); err != nil {
			return err
		}
		_, err = tx.exec(`INSERT INTO idempotency (id, key_hash, request, reply) VALUES ($1, $2, $3, $4)`, tx.newID(), key, request, string(reply))
		return err
	})
	return result, err
}

// Audit records who made this transaction's change. It commits with it or not at all.
func (tx *Tx) Audit(action, targetID, target string, changes ...api.Change) error {
	list, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	if tx.caller.Actor == "" {
		tx.caller.Actor = api.GatewayActor
	}
	_, err = tx.each(`INSERT INTO audit (id, actor, via, action, target_id, target, changes) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		[][]any{{tx.newID(), tx.caller.Actor, tx.caller.Via, action, targetID, target, string(list)}})
	return err
}

// AuditEndpoint is [Tx.Audit] with an endpoint as the target.
func (tx *Tx) AuditEndpoint(action string, e *Endpoint, changes ...api.Change) error {
	return tx.Audit(action, EndpointKind.Format(e.ID), tx.Catalog.Path(e), changes...)
}

// AuditSource is [Tx.Audit] with a source as the target.
func (tx *Tx) AuditSource(action string, s *Source, changes ...api.Change) error {
	return tx.Audit(action, SourceKind.Format(s.ID), s.Name, changes...)
}

// AuditLog lists changes, newest first.
func (v *View) AuditLog(q api.AuditQuery) (api.Page[api.AuditEntry], error) {
	var entries []api.AuditEntry
	where := conditions{}.and("id >= ?", firstID(q.Since))
	before, err := auditKind.Cursor(q.Cursor)
	if err != nil {
		return api.Page[api.AuditEntry]{}, err
	}
	if before != 0 {
		where = where.and("id < ?", before)
	}
	if q.TargetID != "" {
		where = where.and("target_id = ?", foldName(q.TargetID))
	}
	err = v.query(`SELECT id, actor, via, action, target_id, target, changes FROM audit`+where.String()+` ORDER BY id DESC`+limit(q.Size()+1),
		where.args, func(scan scanner) error {
			var e api.AuditEntry
			var id int64
			var changes []byte
			if err := scan(&id, &e.Actor, &e.Via, &e.Action, &e.TargetID, &e.Target, &changes); err != nil {
				return err
			}
			e.ID, e.At = auditKind.Format(id), timeOf(id)
			err := json.Unmarshal(changes, &e.Changes)
			entries = append(entries, e)
			return err
		})
	return Paged(entries, q.Size(), func(e api.AuditEntry) string { return e.ID }), err
}
