# Deployments for a process work pool. Name your inputs below, then from this folder:
#
#   prefect work-pool create firstlight --type process
#   prefect --no-prompt deploy --all
#   prefect worker start --pool firstlight
#
# Start the Prefect server with this setting, or one killed run can make it cancel all later ones:
#
#   PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE=prefect.server.concurrency.lease_storage.filesystem
#
# Firstlight is installed where the worker runs, so there is no code to pull.
name: firstlight
pull: []

definitions:
  # Any key of docs/settings.md can go here.
  settings: &settings
    # A worker starts each run in a temporary folder. This is where relative paths start from.
    base_folder: "{{ $PWD }}"
    interactions: interactions.csv
    items: items.csv
    out: firstlight-out
  # A run that falls due while the last is still going is skipped, so none pile up.
  one_at_a_time: &one_at_a_time
    limit: 1
    collision_strategy: CANCEL_NEW

deployments:
  - name: nightly
    description: Recommend the new items, and publish the results.
    entrypoint: firstlight.flows.pipeline.recommend
    parameters:
      settings: *settings
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    concurrency_limit: *one_at_a_time
    work_pool:
      name: firstlight

  - name: weekly-backtest
    description: Measure each method on items hidden from your own data.
    entrypoint: firstlight.flows.evaluate.backtest
    parameters:
      settings: *settings
    schedules:
      - cron: "0 5 * * 0"
        timezone: UTC
    concurrency_limit: *one_at_a_time
    work_pool:
      name: firstlight
