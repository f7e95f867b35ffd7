# Inputs reach the scripts only as environment variables, so a shell never reads them as code.
name: inspect-bisect prompt gate
description: Compare a pull request's prompt with its base on your eval, and post the result as a comment.

inputs:
  prompt:
    description: The prompt's file or folder. Any other changed file that the eval reads is tested too.
    required: true
  task:
    description: Anything that `inspect eval` accepts, or a promptfoo config.
    required: false
  command:
    description: In place of a task, the command line that runs your own eval.
    required: false
  model:
    description: The model, as for `inspect eval`.
    required: false
  options:
    description: More options of `inspect-bisect compare`. Give one on each line, with no quotes.
    required: false
  base:
    description: The git revision that holds the prompt in use. On a pull request, the default is its base.
    required: false

outputs:
  status:
    description: One of passed, unchanged, added, failed, inconclusive, fork and error. Only the first three succeed.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    # Earlier scores tell the gate which cases to run, and are never evidence. A cache cannot be changed, so each run
    # saves a new one and starts from the latest.
    - name: Keep the store of scores
      uses: actions/cache@v4
      with:
        path: .bisect/store
        key: inspect-bisect-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: inspect-bisect-${{ github.job }}-

    - name: Compare the prompts
      id: gate
      shell: bash
      env:
        GATE_PROMPT: ${{ inputs.prompt }}
        GATE_TASK: ${{ inputs.task }}
        GATE_COMMAND: ${{ inputs.command }}
        GATE_MODEL: ${{ inputs.model }}
        GATE_OPTIONS: ${{ inputs.options }}
        GATE_BASE: ${{ inputs.base }}
        GATE_SOURCE: ${{ github.event.pull_request.head.repo.full_name }}
        GATE_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        # Each gate of a repository has its own folder, comment and artifact.
        id=$(printf '%s\n' "$GATE_PROMPT" "$GATE_TASK$GATE_COMMAND" "$GATE_MODEL" "$GATE_OPTIONS" | git hash-object --stdin | cut -c1-12)
        comment="$RUNNER_TEMP/prompt-gate-$id.md"
        finish() {
          [ $# = 1 ] || printf '### %s\n' "$2" > "$comment"
          cat "$comment" >> "$GITHUB_STEP_SUMMARY"
          printf 'id=%s\nstatus=%s\n' "$id" "$1" >> "$GITHUB_OUTPUT"
          case $1 in passed | unchanged | added) exit 0 ;; esac
          echo "::error::${2:-The prompt gate did not pass. The summary of this job says why.}"
          exit 1
        }
        called_no_model() { [ "$(jq .calls ".bisect/gate-$id/result.json")" = 0 ]; }
        broken="The prompt gate could not run. The log of its job says why."

        if [ -z "$GATE_BASE" ]; then
          # GitHub checks out the pull request merged into its base, so the first parent is the base.
          [ "$GITHUB_EVENT_NAME" = pull_request ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ] ||
            finish error "The prompt gate needs its base input, since the checkout is not the merge of a pull request."
          GATE_BASE=HEAD^1
        fi
        base=$(git rev-parse --quiet --verify --end-of-options "$GATE_BASE^{commit}") ||
          finish error "The prompt gate cannot find the base commit. Raise fetch-depth in the checkout step."
        # Under pull_request_target the default checkout is the base, which would be compared with itself.
        if [[ $GITHUB_EVENT_NAME = pull_request* ]] && ! git cat-file -p HEAD | grep -qx "parent $GATE_HEAD" &&
          ! git merge-base --is-ancestor "$GATE_HEAD" HEAD; then
          finish error "The checkout does not hold the pull request, so there is nothing to test. Check out its head."
        fi
        [ -e "$GATE_PROMPT" ] || finish error "The prompt gate cannot find its prompt. Check the prompt input."
        # A pull request must not set the terms of its own gate.
        words=(--markdown --dir ".bisect/gate-$id" --config-from "$base" --prompt "$GATE_PROMPT")
        [ -z "$GATE_TASK" ] || words+=(--task "$GATE_TASK")
        [ -z "$GATE_COMMAND" ] || words+=(--command "$GATE_COMMAND")
        [ -z "$GATE_MODEL" ] || words+=(--model "$GATE_MODEL")
        while read -r name value; do
          [[ $name = --*=* && $value ]] && name="$name $value" && value=""
          words+=(${name:+"$name"} ${value:+"$value"})
        done <<< "$GATE_OPTIONS"
        if [[ $GITHUB_EVENT_NAME = pull_request* ]] &&
          [[ $GATE_SOURCE != "$GITHUB_REPOSITORY" || $GITHUB_ACTOR = "dependabot[bot]" ]]; then
          # Loading the eval shows whether the change reaches it. For that, the empty keys must hold something.
          for name in $(compgen -e); do [[ ${!name} || $name != *_KEY ]] || export "$name=none"; done
          # The other events have secrets, so they must not run a stranger's code.
          if [ "$GITHUB_EVENT_NAME" = pull_request ] && git --literal-pathspecs diff --quiet "$base" -- "$GATE_PROMPT" &&
            inspect-bisect compare "${words[@]}" --max-calls 1 -- "$base" > "$comment" && called_no_model; then
            finish unchanged
          fi
          finish fork "This change may reach the eval, but its pull request gets no API key. To test it, open it from a branch of this repository."
        fi
        code=0
        log="$RUNNER_TEMP/prompt-gate-$id.log"
        { inspect-bisect compare "${words[@]}" -- "$base" 2>&1 > "$comment" | tee "$log" >&2; } || code=$?
        if [ $code = 2 ] && grep -q "^Error: The good side cannot be run" "$log" &&
          [ -z "$(git --literal-pathspecs ls-tree "$base" -- "$GATE_PROMPT")" ]; then
          finish added "The prompt and its eval are new, so there is nothing to compare them with. Nothing was tested."
        fi
        case $code in
          0)
            if called_no_model; then finish unchanged; fi
            finish passed
            ;;
          1) finish failed ;;
          3) finish inconclusive ;;
          *) finish error "$broken" ;;
        esac

    # A fork's token cannot write comments. The job's summary holds the same text.
    - name: Post the comment
      if: ${{ !cancelled() && steps.gate.outputs.id && github.event.pull_request.head.repo.full_name == github.repository }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        GATE_ID: ${{ steps.gate.outputs.id }}
        GATE_STATUS: ${{ steps.gate.outputs.status }}
        GATE_NUMBER: ${{ github.event.pull_request.number }}
      run: |
        trap 'echo "::warning::The comment could not be posted. The job needs the permission pull-requests: write."; exit 0' ERR
        marker="<!-- inspect-bisect gate $GATE_ID -->"
        body="$RUNNER_TEMP/prompt-gate-$GATE_ID.body"
        { echo "$marker"; cat "$RUNNER_TEMP/prompt-gate-$GATE_ID.md"; } > "$body"
        issues="repos/$GITHUB_REPOSITORY/issues"
        own=$(gh api --paginate "$issues/$GATE_NUMBER/comments" | jq --slurp --arg marker "$marker" '
          first(.[][] | select(.user.login == "github-actions[bot]" and (.body | startswith($marker))) | .id)')
        if [ -n "$own" ]; then
          gh api --silent --method PATCH "$issues/comments/$own" --field "body=@$body"
        elif [ "$GATE_STATUS" != unchanged ]; then
          gh api --silent --method POST "$issues/$GATE_NUMBER/comments" --field "body=@$body"
        fi

    - name: Keep the report
      if: ${{ !cancelled() && contains(fromJSON('["passed", "failed", "inconclusive"]'), steps.gate.outputs.status) }}
      uses: actions/upload-artifact@v4
      with:
        name: prompt-gate-${{ steps.gate.outputs.id }}
        path: .bisect/gate-${{ steps.gate.outputs.id }}/report.html
        include-hidden-files: true
        overwrite: true
