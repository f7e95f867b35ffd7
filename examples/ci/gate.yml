# Gates each pull request that changes the prompt, and posts the result as a comment.
# Copy this file to .github/workflows/, and the project's action.yml to .github/actions/inspect-bisect/.
name: Prompt gate

# Add no `paths` filter: a required check that never starts blocks the merge for ever.
# When the prompt has not changed, the action succeeds without a model call.
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: prompt-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Do not skip this job for forks: GitHub counts a skipped job as a success.
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # The merge of the pull request, and its base.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # With inspect-bisect and your provider's package.
      - uses: ./.github/actions/inspect-bisect
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        with:
          prompt: prompts
          task: evals/task.py
          model: openai/gpt-4o-mini
          options: |
            --max-calls 5000
