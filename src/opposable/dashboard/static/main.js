// The dashboard: picks the view by the address, and passes it what happens live.

import { watch } from "./api.js";
import { controls } from "./controls.js";
import { dock } from "./dock.js";
import { h, put, toast } from "./dom.js";
import { frame } from "./frame.js";
import { listPage } from "./list.js";
import { runPage } from "./following.js";

const main = h("main");
const side = dock();
const hold = controls(side.toggle);
let page;

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, run, step] = path.match(/^\/runs\/(\d+)(?:\/(\d+))?$/) ?? [];
  page?.leave();
  side.beside(Number(run ?? 0));
  page = run
    ? runPage(Number(run), Number(step), side.suggest)
    : listPage(new URLSearchParams(query));
  put(main, page.element);
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
frame({
  home: "#/",
  controls: hold.element,
  content: [hold.banners, h("div.columns", main, side.element)],
  shortcuts: () => [...page.shortcuts(), ...hold.shortcuts, ...side.shortcuts],
});
route();
watch((event) => [hold, side, page].forEach((part) => part.hear(event)));
