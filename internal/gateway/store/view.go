package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"time"
)

// View reads the store at one moment of its clock. It lives for one request or
// one transaction, and is not for concurrent use.
type View struct {
	Now     time.Time
	Catalog *Catalog

	ctx   context.Context //nolint:containedctx // scoped like sql.Tx
	store *Store
	db    querier
}

// View starts a read outside any transaction.
func (s *Store) View(ctx context.Context) *View {
	return &View{Now: s.Now(), Catalog: s.Catalog, ctx: ctx, store: s, db: s.db}
}

// atOnce runs queries that must all see the same commits. v must not be a transaction's.
func (v *View) atOnce(read func(*View) error) error {
	tx, err := v.store.db.BeginTx(v.ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback()
	snapshot := *v
	snapshot.db = tx
	return read(&snapshot)
}

// scanner copies the current row's columns into its arguments.
type scanner func(dest ...any) error

// query calls row for each row of the result. row must not start another query.
func (v *View) query(query string, args []any, row func(scanner) error) (err error) {
	rows, err := v.db.QueryContext(v.ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := row(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one reads a query of at most one row into dest, and reports whether there was one.
func (v *View) one(query string, args []any, dest ...any) (found bool, err error) {
	err = v.query(query, args, func(scan scanner) error {
		found = true
		return scan(dest...)
	})
	return found, err
}

// int64s reads a query of one column.
func (v *View) int64s(query string, args ...any) (values []int64, err error) {
	err = v.query(query, args, func(scan scanner) error {
		values = append(values, 0)
		return scan(&values[len(values)-1])
	})
	return values, err
}

func (v *View) by(index string) string { return v.store.engine.indexedBy(index) }

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// inList is ids as the right side of an IN.
func inList(ids []int64) string {
	if len(ids) == 0 {
		return "(NULL)"
	}
	list := make([]string, len(ids))
	for i, id := range ids {
		list[i] = strconv.FormatInt(id, 10)
	}
	return "(" + strings.Join(list, ",") + ")"
}

// conditions builds a WHERE clause and its arguments.
type conditions struct {
	terms []string
	args  []any
}

// and adds a term, in which each ? stands for the next of args. It returns a
// new value, so one base can serve several queries.
func (c conditions) and(term string, args ...any) conditions {
	for i := range args {
		term = strings.Replace(term, "?", "$"+strconv.Itoa(len(c.args)+i+1), 1)
	}
	return conditions{
		terms: append(c.terms[:len(c.terms):len(c.terms)], term),
		args:  append(c.args[:len(c.args):len(c.args)], args...),
	}
}

func (c conditions) String() string {
	if len(c.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.terms, " AND ")
}

func limit(n int) string { return " LIMIT " + strconv.Itoa(n) }
