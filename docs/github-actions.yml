# For a Python project: copy it to .github/workflows, and set the variable APRT_GIT to aprt's git URL.
name: aprt

on: pull_request

permissions:
  contents: read

jobs:
  aprt:
    runs-on: ubuntu-latest
    outputs:
      status: ${{ steps.check.outputs.status }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - run: pip install pytest --editable .

      - uses: actions/cache@v4
        with:
          key: aprt-0.2.0-smollm2-1.7b
          path: |
            ~/.cargo/bin/aprt
            ~/.cache/huggingface
      - name: Install aprt and its model, unless they were cached
        env:
          APRT_GIT: ${{ vars.APRT_GIT }}
        run: |
          command -v aprt || cargo install --locked --git "$APRT_GIT" --tag v0.2.0 aprt
          aprt models pull smollm2-1.7b --yes

      # The checkout is a merge, whose first parent is the base branch.
      - name: Check the pull request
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
      - uses: actions/upload-artifact@v4
        if: steps.check.outputs.status == '1'
        with:
          name: suggested-patch
          path: ${{ runner.temp }}/suggested.patch

  # A job of its own, since a job that fails saves no cache.
  verdict:
    needs: aprt
    runs-on: ubuntu-latest
    steps:
      - env:
          STATUS: ${{ needs.aprt.outputs.status }}
        run: exit "$STATUS"
