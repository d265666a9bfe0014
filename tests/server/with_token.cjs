// The conformance suite takes no headers, and its raw requests drop the URL's ?token=.
const http = require("node:http");
const request = http.request;
http.request = (...given) => {
  const sent = request(...given);
  sent.setHeader("Authorization", `Bearer ${process.env.TOKEN}`);
  return sent;
};
require("node:module").syncBuiltinESMExports();
