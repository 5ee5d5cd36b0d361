x-shared:
  few: &few
    database: \\AF01\Water
    roles:
      site: {template: Site}
      pump: {under: site, template: Pump, name: 'Pump 000?', attributes: {limit: {path: Flow|High, value: true}}}
  later: &later {every: 6 hours, starts: 2099-01-01}

patterns:
  pumps: {<<: *few, description: The first pumps of the site., cache: {every: 6 hours, chunk_size: 5}}
  fan_out: {database: \\AF01\Water, roles: {pump: {template: Pump}}, cache: {mode: backfill, chunk_size: 1}}
  empty: {database: \\AF01\Water, roles: {pump: {name: Nothing}}, allow_empty: true, cache: {mode: backfill}}
  locked_out: {<<: *few, conn_id: wrong_login, cache: {mode: backfill}}
  gated: {database: \\AF01\Water, roles: {gate: {name: Gate*}}, cache: {mode: backfill}}
  nightly: {<<: *few, cache: {cron: 0 3 * * 1-5, timezone: Europe/Berlin, starts: 2099-01-01}}
  when_needed: {<<: *few, cache: {mode: on_demand}}
  uncached: *few
  misspelt: {database: \\AF01\Water, roles: {pump: {templte: Pump}}, cache: *later}

  # Tests build these themselves, to bring about each cause of failure.
  valves: {database: \\AF01\Water, roles: {valve: {name: Valve*}}, cache: {mode: backfill}}
  unreachable: {<<: *few, conn_id: nobody_home, cache: *later}
  unresolved: {database: \\AF01\Water, roles: {turbine: {template: Turbine}}, cache: *later}
  too_many: {<<: *few, max_matches: 2, cache: *later}
  no_room: {<<: *few, cache: *later}
  forgotten: {<<: *few, cache: *later}
