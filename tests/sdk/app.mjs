// What an app would see of its requests.

export async function app(site, closed) {
  const seen = [];
  const see = (answer) =>
    answer.then(
      async (response) => seen.push([response.status, (await response.text()).length]),
      (error) => seen.push(error.name),
    );
  const headers = { Authorization: "a", "Content-Type": "application/json" };
  const body = '{"user": "é", "password": "hunter2"}';
  await see(fetch(`${site}/login`, { method: "POST", headers, body }));
  await see(fetch(new Request(`${site}/object`, { method: "POST", headers, body })));
  await see(fetch(`${site}/big`));
  await see(fetch(`http://127.0.0.1:${closed}/closed`));
  await see(fetch(`${site}/aborted`, { signal: AbortSignal.abort() }));
  if (globalThis.XMLHttpRequest) {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", "/xhr");
    xhr.responseType = "json";
    xhr.setRequestHeader("X-Api-Key", "a");
    await new Promise((resolve) => {
      xhr.onloadend = resolve;
      xhr.send(new URLSearchParams({ q: "mug" }));
    });
    seen.push([xhr.status, xhr.response]);
  }
  return seen;
}
