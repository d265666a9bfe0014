// Reports a debug build's fetch and XMLHttpRequest calls to Opposable: React Native or the web.
//
//   import { reportRequests } from "./opposable.mjs";
//   if (__DEV__) reportRequests();

const MAX_BODY = 128 * 1024;
const MAX_BACKLOG = 200;
const TIMEOUT_MS = 2000;
const BODY_PATIENCE_MS = 500;
const IDLE_MS = 2000;
const TEXT = /^text\/|json|xml|urlencoded|graphql/i;
const INSTALLED = Symbol.for("opposable");

/** `device` is needed only while several devices are in use: "ios", or a full name. */
export function reportRequests({ port = 8947, device = "" } = {}) {
  if (globalThis[INSTALLED]) return;
  globalThis[INSTALLED] = true;
  const endpoint = `http://127.0.0.1:${port}/opposable/har?device=${encodeURIComponent(device)}`;
  const realFetch = globalThis.fetch;
  let inFetch = false;
  let idleUntil = 0;
  let backlog = 0;
  let queue = Promise.resolve();

  // React Native's fetch is made of XMLHttpRequest, which must not report it a second time.
  function plainFetch(...args) {
    inFetch = true;
    try {
      return realFetch.apply(globalThis, args);
    } finally {
      inFetch = false;
    }
  }

  async function post(entry) {
    if (Date.now() < idleUntil) return;
    const log = { creator: { name: "fetch" }, _sentDateTime: new Date(), entries: [entry] };
    const giveUp = new AbortController();
    const timer = setTimeout(() => giveUp.abort(), TIMEOUT_MS);
    try {
      const options = { method: "POST", body: JSON.stringify({ log }), signal: giveUp.signal };
      if (!(await plainFetch(endpoint, options)).ok) throw new Error("refused");
    } catch {
      idleUntil = Date.now() + IDLE_MS;
    } finally {
      clearTimeout(timer);
    }
  }

  function report(entry) {
    backlog += 1;
    queue = queue.then(() => post(entry)).then(() => (backlog -= 1));
  }

  /** Gives the function that ends the report, or nothing while nobody listens. */
  function begin(describe) {
    if (Date.now() < idleUntil || backlog > MAX_BACKLOG) return undefined;
    const { method, url, headers, body } = describe();
    const started = new Date();
    const request = { method, url: globalThis.location ? new URL(url, baseUrl()).href : url };
    const entry = { _id: Math.random().toString(36).slice(2), startedDateTime: started, request };
    report(entry);
    return async ({ status = 0, headers: answerHeaders = [], text = "", error = "" }) => {
      const time = Date.now() - started;
      const [sent, received] = await Promise.all([body, text]);
      const content = { text: cut(received), size: received.length };
      report({
        ...entry,
        time,
        request: { ...request, headers, postData: { text: cut(sent) } },
        response: { status, headers: answerHeaders, content, _error: error },
      });
    };
  }

  globalThis.fetch = function fetch(...args) {
    const end = quietly(() => begin(() => describeFetch(...args)));
    const answer = plainFetch(...args);
    if (!end) return answer;
    return answer.then(
      (response) => {
        const { status, headers } = response;
        quietly(() => end({ status, headers: pairs(headers), text: textOf(response) }));
        return response;
      },
      (error) => {
        quietly(() => end({ error: error?.name === "AbortError" ? "" : String(error) }));
        throw error;
      },
    );
  };

  const xhr = globalThis.XMLHttpRequest?.prototype;
  if (!xhr) return;
  const opened = new WeakMap();
  const { open, setRequestHeader, send } = xhr;
  xhr.open = function (...args) {
    opened.set(this, { method: String(args[0]), url: String(args[1]), headers: [] });
    return open.apply(this, args);
  };
  xhr.setRequestHeader = function (name, value) {
    setRequestHeader.call(this, name, value);
    opened.get(this)?.headers.push({ name: String(name), value: String(value) });
  };
  xhr.send = function (...args) {
    const describe = () => ({ ...opened.get(this), body: sentText(args[0]) });
    quietly(() => {
      const end = !inFetch && opened.has(this) && begin(describe);
      if (end) follow(this, end);
    });
    return send.apply(this, args);
  };
}

function follow(xhr, end) {
  const errors = { load: "", abort: "", error: "Network error", timeout: "Timed out" };
  const ended = ({ type }) =>
    quietly(() => {
      for (const name in errors) xhr.removeEventListener(name, ended);
      const lines = (xhr.getAllResponseHeaders() ?? "").matchAll(/^([^:\r\n]+): ?(.*)$/gm);
      const headers = Array.from(lines, ([, name, value]) => ({ name, value }));
      const body = xhr.responseType === "json" ? JSON.stringify(xhr.response) : xhr.response;
      end({ status: xhr.status, headers, text: sentText(body), error: errors[type] });
    });
  for (const name in errors) xhr.addEventListener(name, ended);
}

function describeFetch(input, init) {
  const given = input instanceof Request ? input : undefined;
  return {
    method: init?.method ?? given?.method ?? "GET",
    url: given?.url ?? String(input),
    headers: pairs(new Headers(init?.headers ?? given?.headers)),
    body: given && init?.body == null ? textOf(given) : sentText(init?.body),
  };
}

/** The start of a copy of the body: the app's own stays unread, and a stream is not awaited. */
function textOf(message) {
  if (!TEXT.test(message.headers.get("content-type") ?? "")) return "";
  const copy = message.clone();
  const reader = copy.body?.getReader?.();
  if (!reader) return copy.text().catch(() => ""); // React Native has the whole body already
  const stop = () => reader.cancel().catch(() => {});
  const timer = setTimeout(stop, BODY_PATIENCE_MS);
  const decoder = new TextDecoder();
  let text = "";
  const readOn = async () => {
    while (text.length < MAX_BODY) {
      const { done, value } = await reader.read();
      if (done) break;
      text += decoder.decode(value, { stream: true });
    }
  };
  const finish = () => {
    clearTimeout(timer);
    stop();
    return text;
  };
  return readOn().then(finish, finish);
}

function sentText(body) {
  return typeof body === "string" || body instanceof URLSearchParams ? String(body) : "";
}

function pairs(headers) {
  return Array.from(headers, ([name, value]) => ({ name, value }));
}

function cut(text) {
  return text.slice(0, MAX_BODY).replace(/[\ud800-\udbff]$/, ""); // not half of an emoji
}

function baseUrl() {
  return globalThis.document?.baseURI ?? globalThis.location.href;
}

/** Nothing that goes wrong in reporting may reach the app. */
function quietly(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}
