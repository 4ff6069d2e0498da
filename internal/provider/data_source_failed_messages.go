package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

const (
	// defaultFailedLimit is what one hour's quota can resend.
	defaultFailedLimit = api.MaxBatch * api.BulkResendsPerHour
	maxFailedLimit     = 10 * defaultFailedLimit
)

type failedMessagesDataSource struct{ gw *connection }

var _ datasource.DataSource = failedMessagesDataSource{}

type failedMessagesModel struct {
	EndpointID types.String `tfsdk:"endpoint_id"`
	SourceID   types.String `tfsdk:"source_id"`
	Since      types.String `tfsdk:"since"`
	Limit      types.Int64  `tfsdk:"limit"`
	IDs        types.List   `tfsdk:"ids"`
	Messages   types.List   `tfsdk:"messages"`
	Total      types.Int64  `tfsdk:"total"`
	Truncated  types.Bool   `tfsdk:"truncated"`
	Quota      types.Object `tfsdk:"quota"`
}

var failedMessageTable = table[api.Message]{
	textColumn("id", "The message's id.", func(m api.Message) string { return m.ID }),
	textColumn("endpoint_id", "The endpoint that it was for.", func(m api.Message) string { return m.EndpointID }),
	textColumn("webhook_id", "The id that the receiver sees. Null on a platform whose events have none.", func(m api.Message) string { return m.WebhookID }),
	textColumn("event_type", "The event's type, if it has one.", func(m api.Message) string { return m.EventType }),
	countColumn("attempts", "How many attempts were made.", func(m api.Message) int { return m.Attempts }),
	statusColumn("last_status_code", "The HTTP status of the last attempt. Null if there was no reply.", func(m api.Message) int { return m.LastStatusCode }),
	textColumn("last_result", "The last attempt's result in words.", func(m api.Message) string { return m.LastResult }),
	timeColumn("failed_at", "When it failed.", func(m api.Message) time.Time { return m.FinishedAt }),
	flagColumn("resendable", "Whether a bulk resend would take it now.", func(m api.Message) bool { return m.Resendable }),
}

var quotaTable = table[api.Quota]{
	countColumn("bulk_remaining", fmt.Sprintf("Bulk resends left, of %d.", api.BulkResendsPerHour), func(q api.Quota) int { return q.BulkRemaining }),
	timeColumn("bulk_retry_at", "When the next one returns, if none is left.", func(q api.Quota) time.Time { return q.BulkRetryAt }),
	countColumn("single_remaining", fmt.Sprintf("Single resends left, of %d.", api.SingleResendsPerHour), func(q api.Quota) int { return q.SingleRemaining }),
	timeColumn("single_retry_at", "When the next one returns, if none is left.", func(q api.Quota) time.Time { return q.SingleRetryAt }),
}

func (failedMessagesDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = providerName + "_failed_messages"
}

func (failedMessagesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The messages of an endpoint, or of a whole source, that have used up their retries. It only reads, and never holds a payload. " +
			"Give `ids` to `payhook_resend` to send them again. Messages that still wait for a retry are counted by `payhook_endpoints`.",
		Attributes: map[string]schema.Attribute{
			"endpoint_id": schema.StringAttribute{
				MarkdownDescription: "The endpoint to report on. Give this or `source_id`.",
				Optional:            true,
				Validators:          append([]validator.String{stringvalidator.ExactlyOneOf(path.MatchRoot("source_id"))}, validID...),
			},
			"source_id": schema.StringAttribute{
				MarkdownDescription: "The source whose endpoints to report on. A resend takes only the ids of its own endpoint.",
				Optional:            true,
				Validators:          validID,
			},
			"since": schema.StringAttribute{
				MarkdownDescription: "Only messages that failed at or after this: an RFC 3339 time, a date in UTC, or a duration before now, such as `24h`.",
				Optional:            true,
				Validators:          checkedBy("Invalid time", checkSince),
			},
			"limit": schema.Int64Attribute{
				MarkdownDescription: fmt.Sprintf("The most entries in `messages` and in `ids`, up to %d. Defaults to `%d`, which is what one hour's quota can resend.",
					maxFailedLimit, defaultFailedLimit),
				Optional:   true,
				Validators: []validator.Int64{int64validator.Between(1, maxFailedLimit)},
			},
			"ids": schema.ListAttribute{
				MarkdownDescription: fmt.Sprintf("The ids of those that can be resent now, oldest first: messages of an enabled endpoint from the last %.0f days.", api.ResendWindow.Hours()/24),
				ElementType:         types.StringType,
				Computed:            true,
			},
			"messages":  failedMessageTable.listAttribute("The failed messages, oldest first."),
			"total":     schema.Int64Attribute{MarkdownDescription: "How many have failed, whatever `limit` is.", Computed: true},
			"truncated": schema.BoolAttribute{MarkdownDescription: "Whether `limit` left some out of `messages`.", Computed: true},
			"quota":     quotaTable.objectAttribute("What is left of the endpoint's resends in the sliding hour. Null with `source_id`."),
		},
	}
}

func checkSince(text string) error {
	if _, err := api.ParseDuration(text); err == nil {
		return nil
	}
	if _, err := parseTime(text); err != nil {
		return fmt.Errorf(`%w, or a duration before now such as "24h"`, err)
	}
	return nil
}

func (d failedMessagesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	model := decode[failedMessagesModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	report, ids, err := d.report(ctx, model)
	if failed(diags, "Cannot list the failed messages", err) {
		return
	}
	model.IDs = textList(ids)
	model.Messages = failedMessageTable.list(report.Items)
	model.Total = count(max(report.Total, len(report.Items)))
	model.Truncated = types.BoolValue(report.NextCursor != "")
	model.Quota = quotaTable.optional(report.Quota)
	resp.State.Raw = encode(ctx, req.Config.Schema, model, diags)
}

// report returns the failed messages, and the ids of the resendable ones.
func (d failedMessagesDataSource) report(ctx context.Context, model failedMessagesModel) (report api.FailedPage, ids []string, err error) {
	query := api.FailedQuery{EndpointID: model.EndpointID.ValueString(), SourceID: model.SourceID.ValueString(), Since: timeOf(model.Since)}
	if query.EndpointID != "" {
		// Most endpoints have no failures, and one request tells that for many.
		e, err := d.gw.endpointHealth.get(ctx, query.EndpointID)
		if err != nil {
			return report, nil, err
		}
		if e.Health.Failed == 0 {
			return api.FailedPage{Quota: &e.Health.Quota}, nil, nil
		}
	}
	if !model.Since.IsNull() && query.Since.IsZero() {
		now, err := d.gw.now(ctx)
		if err != nil {
			return report, nil, err
		}
		query.Since = now.Add(-durationOf(model.Since).Std())
	}
	limit := defaultFailedLimit
	if !model.Limit.IsNull() {
		limit = int(model.Limit.ValueInt64())
	}

	report, err = d.first(ctx, query, limit)
	ids = resendableIDs(report.Items)
	if err == nil && report.NextCursor != "" && len(ids) < limit {
		// Messages too old to resend must not crowd the others out of ids.
		query.Resendable = true
		var resendable api.FailedPage
		resendable, err = d.first(ctx, query, limit)
		ids = resendableIDs(resendable.Items)
	}
	return report, ids, err
}

// first gathers up to limit messages into one page, with the first page's total and quota.
func (d failedMessagesDataSource) first(ctx context.Context, query api.FailedQuery, limit int) (all api.FailedPage, err error) {
	for {
		query.Limit = min(limit-len(all.Items), api.MaxPageSize)
		page, err := use(d.gw, func(c *client.Client) (api.FailedPage, error) { return c.ListFailedMessages(ctx, query) })
		if query.Cursor == "" {
			all.Total, all.Quota = page.Total, page.Quota
		}
		all.Items, all.NextCursor = append(all.Items, page.Items...), page.NextCursor
		if err != nil || page.NextCursor == "" || len(all.Items) >= limit {
			return all, err
		}
		query.Cursor = page.NextCursor
	}
}

func resendableIDs(messages []api.Message) []string {
	var ids []string
	for _, m := range messages {
		if m.Resendable {
			ids = append(ids, m.ID)
		}
	}
	return ids
}
