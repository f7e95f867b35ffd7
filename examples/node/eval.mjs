// Asks the model to route each of eight model-written tickets, and writes a JSON line for each.
import { appendFileSync, readFileSync } from "node:fs";

const { INSPECT_BISECT_CASES, INSPECT_BISECT_RESULTS, OPENAI_API_KEY } = process.env;
const address = process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1";
const prompt = readFileSync("prompt.md", "utf8");
const cases = JSON.parse(readFileSync("cases.json", "utf8"));
const wanted = INSPECT_BISECT_CASES ? readFileSync(INSPECT_BISECT_CASES, "utf8").trim().split("\n") : Object.keys(cases);

async function run(id) {
  const { input, queue } = cases[id];
  const messages = [{ role: "system", content: prompt }, { role: "user", content: input }];
  const response = await fetch(`${address}/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${OPENAI_API_KEY}` },
    body: JSON.stringify({ model: "gpt-4o-mini", messages }),
  });
  if (!response.ok) return { id, error: `The model's API answered ${response.status}.` };
  const { choices, usage } = await response.json();
  const output = choices[0].message.content.trim();
  const tokens = { input_tokens: usage.prompt_tokens, output_tokens: usage.completion_tokens };
  return { id, score: output === queue, input, output, metadata: { queue }, ...tokens };
}

for (const id of wanted) {
  const line = JSON.stringify(await run(id));
  if (INSPECT_BISECT_RESULTS) appendFileSync(INSPECT_BISECT_RESULTS, `${line}\n`);
  else console.log(line);
}
