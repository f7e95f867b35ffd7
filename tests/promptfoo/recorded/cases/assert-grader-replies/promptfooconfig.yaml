description: The grader echoes the output, so each output stands for a grader's reply
providers: [echo]
prompts: ['{{ out }}']
defaultTest:
  options: {provider: echo, rubricPrompt: '{{ output }}{{ completion }}'}
tests:
  - {vars: {out: "{\"score\":0.4}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"score\":0.4}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"score\":0}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"score\":0}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"score\":\" .5\"}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"score\":\" .5\"}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"score\":\"\"}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"score\":\"\"}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"score\":null}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"score\":null}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"score\":true}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"score\":true}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"reason\":\"fine\"}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"reason\":\"fine\"}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"pass\":null,\"score\":-1}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"pass\":null,\"score\":-1}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"pass\":true,\"score\":null}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"pass\":true,\"score\":null}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"pass\":\"Y\",\"score\":\"high\"}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"pass\":\"Y\",\"score\":\"high\"}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"pass\":1}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"pass\":1}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "{\"pass\":true,\"score\":true}"}, assert: [{type: llm-rubric, value: a}]}
  - {vars: {out: "{\"pass\":true,\"score\":true}"}, assert: [{type: not-llm-rubric, value: a, threshold: 0.5}]}
  - {vars: {out: "Fine.\nY"}, assert: [{type: model-graded-closedqa, value: a}]}
  - {vars: {out: "N"}, assert: [{type: model-graded-closedqa, value: a}]}
  - {vars: {out: "Perhaps"}, assert: [{type: model-graded-closedqa, value: a}]}
  - vars: {out: own scoring}
    assertScoringFunction: file://score.py:lowest
    assert: [{type: contains, value: own, metric: a}, {type: contains, value: none, metric: b}]
