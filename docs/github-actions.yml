# For a Python project: copy it to .github/workflows, and set the variable APRT_GIT to aprt's git URL.
name: aprt

on:
  pull_request:
  # A push only fills the cache, since what a pull request saves serves no other.
  push:
    branches: [main] # your default branch

permissions:
  contents: read

jobs:
  aprt:
    runs-on: ubuntu-24.04
    outputs:
      status: ${{ steps.check.outputs.status }}
    steps:
      - uses: actions/cache@v6
        id: cache
        with:
          key: aprt-0.3.0-smollm2-1.7b-ubuntu-24.04
          # The quantized model is all that aprt needs: 1.1 GB, against the download's 3.4.
          path: |
            ~/.cargo/bin/aprt
            ~/.cache/huggingface/assets/aprt
          lookup-only: ${{ github.event_name == 'push' }}
      - name: Install aprt and its model, unless they were cached
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          APRT_GIT: ${{ vars.APRT_GIT }}
        run: |
          cargo install --locked --git "$APRT_GIT" --tag v0.3.0 aprt
          aprt models pull smollm2-1.7b --yes

      - uses: actions/checkout@v7
        if: github.event_name == 'pull_request'
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Install the project
        if: github.event_name == 'pull_request'
        run: pip install pytest --editable .
      # Without them the sandbox allows no sockets, so a test that uses loopback cannot run in it.
      - name: Allow user namespaces
        if: github.event_name == 'pull_request'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      # The checkout is a merge, whose first parent is the base branch.
      # The status is 0 for a pass, 1 if the tests fail, and 4 if they pass but the change is flagged or refuted.
      - name: Check the pull request
        if: github.event_name == 'pull_request'
        id: check
        run: |
          status=0
          git diff HEAD^ | aprt check --report "$GITHUB_STEP_SUMMARY" || status=$?
          echo "status=$status" >> "$GITHUB_OUTPUT"

      - name: Suggest a patch
        if: steps.check.outputs.status == '1'
        run: |
          aprt fix --model smollm2-1.7b --time-limit 120 \
            --report "$GITHUB_STEP_SUMMARY" --save-patch "$RUNNER_TEMP/suggested.patch" || true
      - uses: actions/upload-artifact@v7
        if: steps.check.outputs.status == '1'
        with:
          name: suggested-patch
          path: ${{ runner.temp }}/suggested.patch

  # A job of its own, since a job that fails saves no cache.
  verdict:
    if: github.event_name == 'pull_request'
    needs: aprt
    runs-on: ubuntu-24.04
    steps:
      - env:
          STATUS: ${{ needs.aprt.outputs.status }}
        run: exit "$STATUS"
