patterns:
  meters:
    database: \\AF01\Water
    roles: {meter: {name: Meter*, attributes: {flow: Flow}}}
    allow_empty: true
    loads:
      raw: {every: 1 day, start: 6 hours, to: {table: meter_raw, conn_id: warehouse}}
