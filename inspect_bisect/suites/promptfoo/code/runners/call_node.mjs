// Call the function that each line of JSON on stdin names, and add its result as a line to the file named in argv.
import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

async function load({ path, function: name }) {
  const module = await import(pathToFileURL(path));
  const exported = module.default?.default ?? module.default;
  const found = name ? (module[name] ?? module.default?.[name]) : exported;
  if (found === undefined) throw new Error(`${path} has no ${name ?? "default"} export`);
  return typeof found === "function" ? found : () => found;
}

// promptfoo's inline code reaches modules through process.mainModule.require.
process.mainModule = { require: createRequire(`${process.cwd()}/`) };
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  // A file that will not load is a broken set-up, not a verdict, so that error is left to end the process.
  const loaded = request.path && (await load(request));
  let reply;
  try {
    const called = loaded || new Function(...request.names, request.body);
    const returned = await called(...request.arguments);
    reply = JSON.stringify({ returned, arguments: request.echo && request.arguments });
  } catch (error) {
    reply = JSON.stringify({ thrown: String(error) });
  }
  appendFileSync(process.argv[2], `${reply}\n`);
}
process.exit(0);
