// What Maestro gives a flow's scripts. `send` takes and returns JSON; the result evaluates code.
(function (send) {
  const { parse, stringify } = JSON;
  const ask = (...call) => {
    const { value, error } = parse(send(stringify(call)));
    if (error) throw new Error(error);
    return value;
  };
  const said = (value) => {
    const data = typeof value === "object" && value !== null && !(value instanceof Error || value instanceof Date);
    return data ? stringify(value) : String(value);
  };
  const log = (...values) => void ask("log", values.map(said).join(" "));
  const verb = (method) => (url, options) => ask("http", method ?? options?.method ?? "GET", String(url), options ?? {});
  const members = (make) => new Proxy({}, { get: (_, name) => make(String(name)) });
  const topic = (name) => members((kind) => (...values) => ask("invent", `${name}.${kind}`, values));

  Object.assign(globalThis, {
    output: {},
    maestro: {},
    console: { log, info: log, warn: log, error: log, debug: log },
    http: { get: verb("GET"), post: verb("POST"), put: verb("PUT"), delete: verb("DELETE"), request: verb() },
    faker: members((name) => (...values) => (values.length ? ask("invent", name, values) : topic(name))),
    json: (text) => parse(text),
    relativePoint: (x, y) => `${Math.ceil(x * 100)}%,${Math.ceil(y * 100)}%`,
  });
  delete globalThis.send;
  const lasting = new Set(Object.keys(globalThis));
  // An unknown name is undefined and no error, which `${NAME || "default"}` rests on.
  Object.setPrototypeOf(globalThis, new Proxy(Object.prototype, { has: () => true }));
  // Made at the top level, so that a script sees none of the names here.
  const evaluate = Function("return eval(arguments[0])");

  return (job) => {
    const { code, env, facts, quiet } = parse(job);
    for (const name of Object.keys(globalThis)) if (!lasting.has(name)) delete globalThis[name];
    for (const name in env) if (!lasting.has(name)) Object.defineProperty(globalThis, name, {
      value: env[name], writable: true, enumerable: true, configurable: true,
    });
    Object.assign(maestro, facts);
    try {
      const value = evaluate(code);
      return stringify(["value", quiet ? "" : said(value).toWellFormed()]);
    } catch (error) {
      const line = /<input>:(\d+)/.exec(error?.stack ?? "")?.[1];
      return stringify(["error", said(error ?? "out of memory").toWellFormed(), line]);
    }
  };
})(send);
