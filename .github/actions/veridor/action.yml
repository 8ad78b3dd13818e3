name: Veridor
description: Test your API's authorization, with a job summary, code scanning alerts, and history kept between runs.

inputs:
  verb:
    description: run, map, drift, coverage, mutate, verify or triage. Use the action once for each.
    default: run
  config:
    description: The configuration, if not veridor.json, veridor.yaml or veridor.yml. Not for drift.
    default: ""
  base-url:
    description: The target, in place of target.base_url.
    default: ""
  environment:
    description: The target's name in history.
    default: ""
  openapi:
    description: The API's description, for map, coverage and run. Without it, run does not check coverage.require.
    default: ""
  baseline:
    description: For run and map, such as branch:main or a committed file.
    default: ""
  since:
    description: For drift, such as branch:main or 7d.
    default: ""
  report:
    description: For triage, the report's file. The job summary gets the verdict, and nothing is posted.
    default: ""
  args:
    description: Further arguments, one on each line. No shell reads them.
    default: ""
  binary:
    description: The path of a veridor to use. By default it is built from the action's own version, and cached.
    default: ""
  upload-sarif:
    description: "Whether a run's findings go to code scanning. It needs `security-events: write`."
    default: "false"
  history:
    description: The name under which the cache keeps history. Empty keeps none.
    default: default
  save-history:
    description: Whether this job stores its history. Pull requests only read that of the default branch.
    default: ${{ github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}

outputs:
  exit-code:
    description: Veridor's own. The step fails unless it is 0.
    value: ${{ steps.veridor.outputs.exit-code }}
  json:
    description: The path of the verb's JSON, if it wrote any.
    value: ${{ steps.veridor.outputs.json }}
  bundle:
    description: For triage, the directory with the evidence and the draft reply.
    value: ${{ steps.veridor.outputs.bundle }}

runs:
  using: composite
  steps:
    - id: source
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install.sh" identify'
    - id: cached
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/veridor/bin
        key: veridor-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install.sh" build'
    # The binary is saved at once, because actions/cache would save it only at the end of a job that passed.
    - if: inputs.binary == '' && steps.cached.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/veridor/bin
        key: ${{ steps.cached.outputs.cache-primary-key }}
    - if: inputs.history != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/veridor/history.jsonl
        key: veridor-history-${{ inputs.history }}/${{ github.run_id }}
        restore-keys: veridor-history-${{ inputs.history }}/
    - id: veridor
      shell: bash
      run: '"$GITHUB_ACTION_PATH/step.sh"'
      env:
        INPUT_VERB: ${{ inputs.verb }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_OPENAPI: ${{ inputs.openapi }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_HISTORY: ${{ inputs.history }}
    - if: inputs.history != '' && inputs.save-history == 'true' && steps.veridor.outputs.history != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/veridor/history.jsonl
        key: veridor-history-${{ inputs.history }}/${{ github.run_id }}-${{ steps.veridor.outputs.history }}
    - if: inputs.upload-sarif == 'true' && steps.veridor.outputs.sarif != ''
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.veridor.outputs.sarif }}
    # Last, so that a failed gate still stores its history and uploads its alerts.
    - shell: bash
      run: exit "${EXIT_CODE:-70}"
      env:
        EXIT_CODE: ${{ steps.veridor.outputs.exit-code }}
