# Gauges that come from the store are the same on every replica, so these rules take their max.
groups:
  - name: payhook
    rules:
      - alert: PayhookDown
        expr: up{job="payhook"} == 0 or absent(up{job="payhook"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A gateway does not answer.
          description: Unless another replica takes them, webhooks depend on the platforms' retries, which end after two to three days.

      - alert: PayhookStoreUnavailable
        expr: payhook_store_writable == 0 or payhook_store_readable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A gateway cannot use its store.
          description: It answers webhooks with 503 and delivers nothing. Check the disk or PostgreSQL; the gateway's log has the error.

      - alert: PayhookDeliveryDelayed
        expr: max by (job) (payhook_oldest_due_message_age_seconds{queue="new"}) > 300
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A new event has waited {{ $value | humanizeDuration }} for its first attempt.
          description: An endpoint is too slow for its max_in_flight, or the gateway is overloaded. Run `payhook status`.

      - alert: PayhookRetriesDelayed
        expr: max by (job) (payhook_oldest_due_message_age_seconds{queue!="new"}) > 900
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Retries or resends are behind.
          description: They give way to new events, so an endpoint may have no room left for them. Run `payhook status`.

      - alert: PayhookEndpointFailing
        expr: max by (job) (payhook_endpoints{state="failing"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Endpoints are failing.
          description: Their messages are being retried. `payhook status` names them, with the last result.

      - alert: PayhookEndpointDisabled
        expr: max by (job) (payhook_endpoints{state="auto_disabled"}) > 0
        labels: { severity: critical }
        annotations:
          summary: The gateway has disabled an endpoint.
          description: Its messages wait. Repair the receiver, then enable it with `terraform apply`.

      - alert: PayhookMessagesFailed
        expr: max by (job) (payhook_messages_failed) > 0
        labels: { severity: critical }
        annotations:
          summary: Messages have used up their retries.
          description: Each may be a paid order that has not shipped. Run `payhook resend`, or `payhook dismiss` to give up on one.

      - alert: PayhookEventsUnrouted
        expr: max by (job) (payhook_events_unrouted) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Events are stored that no endpoint has received.
          description: Add an endpoint and run `payhook replay`, or `payhook dismiss` them.

      - alert: PayhookSignaturesRefused
        expr: sum by (job, platform) (increase(payhook_ingest_requests_total{outcome="refused"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Webhooks from {{ $labels.platform }} are being refused.
          description: A source's secret, its signature block or the gateway's clock may be wrong. `payhook status` says why.

      - alert: PayhookSourceSilent
        expr: max by (job) (payhook_sources_silent) > 0
        labels: { severity: warning }
        annotations:
          summary: A source has had no event within its expect_event_within.
          description: Check that the platform still has the ingest URL, and has not switched it off.

      - alert: PayhookBackfillFailing
        expr: max by (job) (payhook_backfill_failing_sources) > 0 or max by (job) (payhook_backfill_sweep_age_seconds) > 3600
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Backfill is not working, so a missed Bitsby webhook would go unnoticed.
          description: "`payhook status` has the error."

      - alert: PayhookBackfillFoundPayments
        expr: max by (job) (increase(payhook_backfill_recovered_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Backfill found payments whose webhook never came.
          description: Check the Webhook URL in the Bitsby project's settings.

      - alert: PayhookNoticesStuck
        expr: max by (job) (payhook_notices_waiting) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The alert URL does not take notices.
          description: The gateway's log says why.
