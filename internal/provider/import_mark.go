package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// importMark tells the triggers that a secret is imported with, which must not
// rotate it, from those added later, which must. An import is not shown the
// configuration, and an apply with no change calls no method, so the mark lasts
// until the first of: an update, a refresh after an apply, and importGrace.
//
// An import block leaves the same state as the import command, so its mark
// also covers the apply after its own.
type importMark struct {
	At time.Time `json:"at"` // on the gateway's clock
	// Refreshes counts those that were saved. The import saves one, and each apply another.
	Refreshes int `json:"refreshes"`
}

const (
	importMarkKey = "imported"
	// importGrace is how long the first apply may take to follow an import.
	importGrace = 7 * 24 * time.Hour
)

func markImported(ctx context.Context, gw *connection, private privateState, diags *diag.Diagnostics) {
	if now, err := gw.now(ctx); !failed(diags, "Cannot read the gateway's clock", err) {
		writePrivate(ctx, private, importMarkKey, importMark{At: now}, diags)
	}
}

func justImported(ctx context.Context, private privateState, diags *diag.Diagnostics) bool {
	_, marked := readPrivate[importMark](ctx, private, importMarkKey, diags)
	return marked
}

// ageImportMark is called by each refresh.
func ageImportMark(ctx context.Context, gw *connection, private privateState, diags *diag.Diagnostics) {
	mark, marked := readPrivate[importMark](ctx, private, importMarkKey, diags)
	if !marked {
		return
	}
	now, err := gw.now(ctx)
	if failed(diags, "Cannot read the gateway's clock", err) {
		return
	}
	if applied := mark.Refreshes > 1; applied || now.Sub(mark.At) > importGrace {
		deletePrivate(ctx, private, importMarkKey, diags)
		return
	}
	mark.Refreshes++
	writePrivate(ctx, private, importMarkKey, mark, diags)
}
