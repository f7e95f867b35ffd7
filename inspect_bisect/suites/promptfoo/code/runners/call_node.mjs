// Call the function that the JSON on stdin names, and write its result to the file named in argv.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

async function load({ path, function: name }) {
  const module = await import(pathToFileURL(path));
  const exported = module.default?.default ?? module.default;
  const found = name ? (module[name] ?? module.default?.[name]) : exported;
  if (found === undefined) throw new Error(`${path} has no ${name ?? "default"} export`);
  return typeof found === "function" ? found : () => found;
}

const request = await json(process.stdin);
// promptfoo's inline code reaches modules through process.mainModule.require.
process.mainModule = { require: createRequire(`${process.cwd()}/`) };
// A file that will not load is a broken set-up, not a verdict, so that error is left to end the process.
const loaded = request.path && (await load(request));
let reply;
try {
  const called = loaded || new Function(...request.names, request.body);
  reply = JSON.stringify({ returned: await called(...request.arguments) });
} catch (error) {
  reply = JSON.stringify({ thrown: String(error) });
}
writeFileSync(process.argv[2], reply);
process.exit(0);
