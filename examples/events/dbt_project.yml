name: events
profile: events

seeds:
  events:
    page_views:
      +column_types: { viewed_at: DateTime }
    orders:
      +column_types: { ordered_at: DateTime, amount_cents: UInt32 }
