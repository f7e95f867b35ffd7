description: One provider for each rule by which promptfoo builds a request or reads a reply
shared:
  - &schema {type: object, properties: {n: {oneOf: [{type: integer}, {const: none}]}}}
  - &tool {type: function, function: {name: weather, description: 'At {{ effort }} effort', parameters: *schema}}
env: {OPENAI_TEMPERATURE: '0.2', OPENAI_MAX_COMPLETION_TOKENS: '55'}
prompts: ["Hello  \n\n  there"]
tests: [{vars: {effort: low}}]
providers:
  - id: openai:gpt-4o-mini
    label: chat-defaults
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-defaults'}
  - id: openai:chat:gpt-4o
    label: chat-settings
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-settings', temperature: 0.5, max_tokens: 9, top_p: 0.9, seed: 3, stop: [END], presence_penalty: 0.1, user: me, store: true, metadata: {a: b}, passthrough: {logit_bias: {'1': 2}}}
  - id: openai:chat:gpt-4o
    label: chat-ignored
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-ignored', top_k: 3, max_completion_tokens: 9, verbosity: low, reasoning_effort: low, parallel_tool_calls: false}
  - id: openai:chat:gpt-4o
    label: chat-own-environment
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-own-environment'}
    env: {OPENAI_TEMPERATURE: '0.7', OPENAI_MAX_TOKENS: '77'}
  - id: openai:chat:gpt-4o
    label: chat-bare
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-bare', omitDefaults: true}
  - id: openai:chat:gpt-5-mini
    label: chat-reasoning
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-reasoning', temperature: 0.5, max_tokens: 9, max_completion_tokens: 99, reasoning_effort: '{{ effort }}', verbosity: low}
  - id: openai:chat:gpt-4o
    label: chat-schema
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-schema', response_format: {type: json_schema, json_schema: {name: n, strict: true, schema: *schema}}}
  - id: openai:chat:gpt-4o
    label: chat-object
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-object', response_format: {type: json_object}}
  - id: openai:chat:gpt-4o
    label: chat-tools
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-tools', tools: [*tool], tool_choice: required}
  - id: openai:chat:gpt-4o
    label: chat-callback
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-callback', tools: [*tool], functionToolCallbacks: {weather: 'async (args) => `Rain in ${JSON.parse(args).city}`'}}
  - id: openai:chat:a-thinker
    label: chat-thinking
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-thinking'}
  - id: openai:chat:a-thinker
    label: chat-thinking-hidden
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-thinking-hidden', showThinking: false}
  - id: openai:gpt-5-codex
    label: responses-by-name
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-by-name'}
  - id: openai:gpt-5.6-sol
    label: responses-by-version
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-by-version', reasoning_effort: low}
  - id: openai:responses:gpt-4o
    label: responses-settings
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-settings', instructions: Be brief., max_output_tokens: 99, max_tokens: 9, top_p: 0.9, truncation: auto, passthrough: {top_logprobs: 2}}
  - id: openai:responses:gpt-4o
    label: responses-object
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-object', response_format: {type: json_object}}
  - id: openai:responses:gpt-5
    label: responses-schema
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-schema', verbosity: low, response_format: {type: json_schema, name: n, schema: *schema}}
  - id: openai:responses:gpt-5
    label: responses-summary
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-summary', reasoning: {effort: low, summary: auto}}
  - id: openai:responses:gpt-4o
    label: responses-tools
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/responses-tools', tools: [*tool, {type: web_search}]}
  - id: azure:chat:mine
    label: azure
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/azure', systemPrompt: Be brief., temperature: 0.5}
  - id: azure:chat:mine
    label: azure-reasoning
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/azure-reasoning', isReasoningModel: true}
  - id: anthropic:claude-sonnet-4-6
    label: anthropic-defaults
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-defaults'}
  - id: anthropic:messages:claude-sonnet-4-6
    label: anthropic-settings
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-settings', temperature: 0.5, top_k: 3, max_tokens: 9, stop_sequences: [END], stop: [NOT], extra_body: {service_tier: auto}}
  - id: anthropic:claude-sonnet-4-6
    label: anthropic-budget
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-budget', thinking: {type: enabled, budget_tokens: 4000}}
  - id: anthropic:claude-opus-4-6
    label: anthropic-adaptive
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-adaptive', thinking: {type: adaptive}, effort: low, showThinking: false}
  - id: anthropic:claude-sonnet-5
    label: anthropic-new
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-new', temperature: 0.5, thinking: {type: enabled, budget_tokens: 4000}}
  - id: anthropic:claude-sonnet-4-6
    label: anthropic-schema
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-schema', output_format: {type: json_schema, schema: *schema}}
  - id: anthropic:claude-sonnet-4-6
    label: anthropic-tools
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-tools', tools: [{name: weather, description: Looks it up, input_schema: *schema}, {type: web_search_20250305, name: web_search}], tool_choice: required}
  - id: google:gemini-2.5-flash
    label: gemini-defaults
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/gemini-defaults', max_tokens: 9}
  - id: google:gemini-3.1-pro-preview
    label: gemini-settings
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/gemini-settings', temperature: 0.5, systemInstruction: 'Think at {{ effort }} effort.', generationConfig: {topK: 3, maxOutputTokens: 9, thinkingConfig: {thinkingBudget: 7}}, safetySettings: [{category: HARM_CATEGORY_HARASSMENT, threshold: BLOCK_ONLY_HIGH}]}
  - id: google:gemini-2.5-flash
    label: gemini-schema
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/gemini-schema', generationConfig: {response_mime_type: application/json, response_schema: {type: OBJECT}}}
  - id: google:gemini-2.5-flash
    label: gemini-tools
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/gemini-tools', tools: [{functionDeclarations: [{name: weather, description: Looks it up}]}, {googleSearch: {}}], toolConfig: {functionCallingConfig: {mode: ANY}}}
  - id: mistral:mistral-large-latest
    label: mistral
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/mistral', random_seed: 3, safe_prompt: true}
  - id: groq:openai/gpt-oss-20b
    label: groq
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/groq', max_completion_tokens: 99, reasoning_effort: low, include_reasoning: false}
  - id: xai:grok-4.3
    label: xai
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/xai', max_completion_tokens: 99, reasoning_effort: low}
  - id: openrouter:acme/model
    label: openrouter
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/openrouter', provider: {order: [a]}}
  - id: deepseek:deepseek-chat
    label: deepseek
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/deepseek'}
  - id: togetherai:acme/model
    label: together
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/together', top_k: 3}
  - id: litellm:model
    label: litellm
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/litellm', temperature: 0.5}
  - id: cerebras:model
    label: cerebras
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/cerebras'}
  - id: anthropic:claude-sonnet-4-6
    label: anthropic-converted
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/anthropic-converted', tools: [*tool]}
  - id: google:gemini-3.8-flash
    label: gemini-flash
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/gemini-flash', temperature: 0.5}
  - id: google:gemini-3.1-pro-preview
    label: gemini-converted
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/gemini-converted', tools: [{type: function, function: {name: weather, description: Looks it up}}], tool_choice: required}
  - id: fireworks:model
    label: fireworks
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/fireworks'}
  - id: nscale:model
    label: nscale
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/nscale'}
  - id: truefoundry:model
    label: truefoundry
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/truefoundry'}
  - id: huggingface:chat:model
    label: huggingface
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/huggingface'}
  - id: alibaba:qwen-plus
    label: alibaba
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/alibaba'}
  - id: openai:chat:gpt-4o
    label: chat-functions
    config: {apiKey: none, apiBaseUrl: '{{ env.SERVER }}/chat-functions', functions: [{name: weather, description: Looks it up, parameters: {type: object}}]}
