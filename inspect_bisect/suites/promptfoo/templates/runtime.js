// What a translated template calls. A filter whose value is null exists in Nunjucks and is refused here.
(() => {
  const orBlank = (value) => (value == null || value === false ? "" : value);
  const isMapping = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
  const field = (items, name) => (name ? Array.from(items ?? [], (item) => item[name]) : items);
  const orElse = (number, otherwise) => (Number.isNaN(number) ? otherwise : number);
  const capitalize = (text) => orBlank(text).toLowerCase().replace(/^[^]/, (first) => first.toUpperCase());
  const fallback = (value, otherwise, ifFalsy) => ((ifFalsy ? !value : value === undefined) ? otherwise : value);
  const entities = { "&": "amp", '"': "quot", "'": "#39", "<": "lt", ">": "gt", "\\": "#92" };
  const escape = (value) => String(value ?? "").replace(/[&"'<>\\]/g, (mark) => `&${entities[mark]};`);

  const filter = {
    abs: Math.abs,
    capitalize,
    d: fallback,
    default: fallback,
    dump: (value, indent) => JSON.stringify(value, null, indent),
    e: escape,
    escape,
    first: (items) => items[0],
    float: (value, otherwise) => orElse(parseFloat(value), otherwise),
    indent: (text, width, firstToo) =>
      orBlank(text) === ""
        ? ""
        : text.split("\n").map((line, row) => (row || firstToo ? " ".repeat(width || 4) : "") + line).join("\n"),
    int: (value, otherwise, base = 10) => orElse(parseInt(value, base), otherwise),
    join: (items, separator, name) => field(items, name).join(separator || ""),
    last: (items) => items[items.length - 1],
    length: (value) => (isMapping(value) ? Object.keys(value) : orBlank(value)).length,
    list(value) {
      if (isMapping(value)) return Object.entries(value).map(([key, value]) => ({ key, value }));
      return Array.isArray(value) ? value : value.split("");
    },
    load: (text) => JSON.parse(text),
    lower: (text) => orBlank(text).toLowerCase(),
    rejectattr: (items, name) => items.filter((item) => !item[name]),
    replace(value, old, replacement, limit = -1) {
      if (old instanceof RegExp) return value.replace(old, replacement);
      if (![value, old].every((each) => ["string", "number"].includes(typeof each))) return value;
      if (old === "") return replacement + String(value).split("").join(replacement) + replacement;
      return String(value).replaceAll(old, (found) => (limit === -1 || limit-- > 0 ? replacement : found));
    },
    reverse: (value) => (typeof value === "string" ? value.split("").reverse().join("") : Array.from(value ?? []).reverse()),
    round(number, digits, method) {
      const scale = 10 ** (digits || 0);
      return Math[["ceil", "floor"].includes(method) ? method : "round"](number * scale) / scale;
    },
    safe: (value) => String(value ?? ""),
    selectattr: (items, name) => items.filter((item) => item[name]),
    sort: (items, reversed, keepCase, path) =>
      Array.from(items ?? []).sort((...pair) => {
        if (path) pair = pair.map((item) => String(path).split(".").reduce((inner, name) => inner?.[name], item));
        if (!keepCase && pair.every((item) => typeof item === "string")) pair = pair.map((item) => item.toLowerCase());
        return ((pair[0] > pair[1]) - (pair[0] < pair[1])) * (reversed ? -1 : 1);
      }),
    string: (value) => value.toString(),
    sum: (items, name, start = 0) => start + field(items, name).reduce((total, item) => total + item, 0),
    title: (text) => orBlank(text).split(" ").map(capitalize).join(" "),
    trim: (text) => text.trim(),
    truncate(value, length, midWord, end) {
      const [text, limit] = [orBlank(value), length || 255];
      if (text.length <= limit) return text;
      const space = midWord ? -1 : text.lastIndexOf(" ", limit);
      return text.substring(0, space < 0 ? limit : space) + (end ?? "...");
    },
    upper: (text) => orBlank(text).toUpperCase(),
    urlencode: (value) =>
      typeof value === "string"
        ? encodeURIComponent(value)
        : (Array.isArray(value) ? value : Object.entries(value ?? {}))
            .map((pair) => [pair[0], pair[1]].map(encodeURIComponent).join("="))
            .join("&"),
    wordcount: (text) => (text ? (text.match(/\w+/g)?.length ?? null) : null),
  };
  const lacking = "batch center dictsort forceescape groupby nl2br random reject select slice striptags urlize";
  for (const name of lacking.split(" ")) filter[name] = null;

  const test = {
    defined: (value) => value !== undefined,
    divisibleby: (value, divisor) => value % divisor === 0,
    even: (value) => value % 2 === 0,
    falsy: (value) => !value,
    iterable: (value) => Boolean(value[Symbol.iterator]),
    mapping: isMapping,
    none: (value) => value === null,
    null: (value) => value === null,
    number: (value) => typeof value === "number",
    odd: (value) => value % 2 === 1,
    string: (value) => typeof value === "string",
    truthy: (value) => Boolean(value),
    undefined: (value) => value === undefined,
  };

  function range(start, stop, step) {
    if (stop === undefined) [start, stop] = [0, start];
    const numbers = [];
    for (let next = start; step < 0 ? next > stop : next < stop; next += step || 1) numbers.push(next);
    return numbers;
  }

  const within = (item, whole) => (isMapping(whole) ? item in whole : whole.indexOf(item) !== -1);

  // With one loop variable an object yields nothing, and with two it yields its keys and values.
  function rows(items, width) {
    if (!items) return [];
    if (width === 1) return Array.from(items, (item) => [item]);
    const pairs = Array.isArray(items) ? items : Object.entries(items);
    return pairs.map((pair) => range(width).map((column) => pair[column]));
  }

  const member = (owner, key) => (typeof owner?.[key] === "function" ? owner[key].bind(owner) : owner?.[key]);

  // A scope inherits from the one around it, and the outermost from the test's vars.
  function loop(outer, names, items, body, otherwise) {
    const [scope, all] = [Object.create(outer), rows(items, names.length)];
    all.forEach((row, index0, { length }) => {
      names.forEach((name, column) => (scope[name] = row[column]));
      const [index, revindex0] = [index0 + 1, length - index0 - 1];
      scope.loop = { index, index0, revindex: revindex0 + 1, revindex0, first: !index0, last: !revindex0, length };
      body(scope);
    });
    if (!all.length) otherwise?.(scope);
  }

  // Returns the text, or the name and arguments of the first call of an own filter that has no result yet.
  function render(code, vars, ownFilters, results) {
    const given = { __proto__: null, range, ...vars };
    function assign(scope, names, value) {
      for (const name of names) {
        let owner = scope;
        while (owner !== given && !Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner);
        (owner === given ? scope : owner)[name] = value;
      }
    }
    for (const name of ownFilters) {
      filter[name] = (...values) => {
        if (!results.length) throw [name, ...values];
        return results.shift();
      };
    }
    const names = { scope: Object.create(given), filter, test, within, member, loop, assign };
    // Any value leads to a function, and that would lead to Function: a template could then run any JavaScript.
    delete Function.prototype.constructor;
    try {
      // Slicing can leave half an emoji, which could be neither sent nor logged.
      return new Function(...Object.keys(names), `let out = ""; ${code}; return out`)(...Object.values(names)).toWellFormed();
    } catch (thrown) {
      if (Array.isArray(thrown)) return thrown;
      throw thrown;
    }
  }

  return { filter, test, render };
})()
