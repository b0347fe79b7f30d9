# One iteration. "nextbatch run" follows this file, and "dvc repro" gives the same bytes.
stages:
  ingest:
    desc: Validate the ledger against params.yaml
    cmd: nextbatch stage ingest
    params:
      - params.yaml:
    deps: [data/iteration.json, data/ledger.jsonl, data/reference]
    outs: [data/derived/runs.json, data/derived/spec.json, data/derived/table.csv]
  encode:
    desc: Compute the features
    cmd: nextbatch stage encode
    deps: [data/derived/spec.json, data/derived/table.csv]
    outs: [data/derived/features.csv]
  train:
    desc: Fit the Gaussian process
    cmd: nextbatch stage train
    deps: [data/derived/features.csv, data/derived/spec.json]
    outs: [data/derived/model.json]
  diagnose:
    desc: Cross-validate and check the model
    cmd: nextbatch stage diagnose
    deps: [data/derived/model.json, data/derived/runs.json]
    outs: [data/derived/diagnostics.json]
  advise:
    desc: Cost the limits and weigh stopping
    cmd: nextbatch stage advise
    deps:
      - data/derived/model.json
      - data/derived/runs.json
      - data/derived/spec.json
      - data/derived/table.csv
      - data/iteration.json
      - data/reference
    outs: [data/derived/advice.json]
  suggest:
    desc: Score candidate recipes
    cmd: nextbatch stage suggest
    deps:
      - data/derived/model.json
      - data/derived/runs.json
      - data/derived/spec.json
      - data/derived/table.csv
      - data/iteration.json
      - data/reference
    outs: [data/derived/candidates.csv]
  prune:
    desc: Drop what cannot be made and choose the batch
    cmd: nextbatch stage prune
    deps:
      - data/derived/advice.json
      - data/derived/candidates.csv
      - data/derived/model.json
      - data/derived/runs.json
      - data/derived/spec.json
      - data/derived/table.csv
      - data/iteration.json
      - data/reference
    outs: [data/derived/proposal.json, data/derived/pruned.csv]
  report:
    desc: Draw the report
    cmd: nextbatch stage report
    deps:
      - data/derived/advice.json
      - data/derived/diagnostics.json
      - data/derived/model.json
      - data/derived/proposal.json
      - data/derived/runs.json
      - data/derived/spec.json
      - data/derived/table.csv
      - data/iteration.json
      - data/reference
    outs: [data/derived/page.html]
