patterns:
  pump_weather:
    description: Each site's weather station with each pump under that site.
    database: \\AF01\Water
    roles:
      site: {template: Site}
      station: {child_of: site, template: Weather Station, attributes: {temp: Temperature}}
      pump:
        under: site
        template: Pump
        attributes: {flow: Flow, limit: {path: Flow|High, value: true}}
    cache:
      every: 6 hours
    loads:
      raw:
        every: 5 min
        start: 10 minutes
        to: {table: pump_raw, conn_id: warehouse}
      ten_minutes:
        every: 10 min
        start: 1 hour
        read: {kind: summary, of: [average, maximum], step: 10 minutes}
        to: {table: pump_ten_minutes, conn_id: warehouse}
        max_tasks: 1
      runs:
        every: 15 min
        start: 1 day
        frames: pump_runs
        referencing: pump
        attributes: [pump__flow]
        read: {kind: summary, of: [average, total]}
        to: {table: pump_run_report, conn_id: warehouse}
        max_tasks: 1

  critical_pumps:
    description: The first critical pumps of the first site, each with its motor if it has one.
    database: \\AF01\Water
    root: North\Site 001
    roles:
      pump: {template: Pump, category: Critical, name: ['Pump 00??', Pump 0100]}
      motor: {child_of: pump, template: Motor, presence: optional}
    key: [pump]
    cache:
      mode: backfill

  motors:
    description: The motors of the first site's first pumps. With no cache, each run of the load asks AF.
    database: \\AF01\Water
    root: North\Site 001
    roles:
      pump: {template: Pump, name: 'Pump 00??'}
      motor: {child_of: pump, template: Motor, attributes: {current: Current}}
    loads:
      current:
        every: 5 min
        start: 6 hours
        to: {table: motor_current, conn_id: warehouse}

  pump_runs:
    description: The event frames that record a pump's runs.
    database: \\AF01\Water
    frames: {template: Pump Run}
