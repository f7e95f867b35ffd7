# Gates each pull request that changes the prompt, and posts the result as a comment.
# Copy it to .github/workflows/, and set the three values under `env`.
name: Prompt gate

on:
  pull_request:
    paths: ["prompts/**"]

env:
  PROMPT: prompts # A file or folder. The task must send what is there.
  TASK: evals/task.py
  MODEL: openai/gpt-4o-mini

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: prompt-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    # A pull request from a fork gets no secrets, and so cannot call the model.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # HEAD is the merge of the pull request, so HEAD^1 is its base.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # With inspect-bisect and your provider's package.

      # Any exit but 0 fails the job, so an inconclusive result blocks the merge too.
      - name: Compare
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          inspect-bisect compare "HEAD^1:$PROMPT" "$PROMPT" --task "$TASK" --model "$MODEL" \
            --dir "$RUNNER_TEMP/gate" --markdown > "$RUNNER_TEMP/comment.md"

      - name: Post
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          comment="$RUNNER_TEMP/comment.md"
          [ -s "$comment" ] || echo "### The prompt gate could not run. See the job's log." > "$comment"
          cat "$comment" >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file "$comment" --edit-last --create-if-none

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: prompt-gate-report
          path: ${{ runner.temp }}/gate/report.html
