// The built page on a plain static server, under a sub-path, and the browsers that visit it.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import sirv from "sirv";

const PATH = "/some/where";

const onPath = (/** @type {string[]} */ ...names) =>
  names
    .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);

export const chromium = {
  executablePath: process.env.CHROMIUM ?? onPath("chromium", "chromium-browser", "google-chrome"),
  args: ["--disable-gpu", "--disable-quic"],
};
export const firefox = { executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox") };

/** `requests` lists every path asked for, by the page or by its workers. Paths that match `refused` get an error. */
export async function serve() {
  const files = sirv(fileURLToPath(new URL("../dist", import.meta.url)), { etag: true, maxAge: 600 });
  const site = {
    url: "",
    requests: /** @type {string[]} */ ([]),
    refused: /** @type {RegExp | null} */ (null),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  const server = createServer((request, response) => {
    const url = request.url ?? "";
    site.requests.push(url);
    if (!url.startsWith(`${PATH}/`) || site.refused?.test(url)) return void response.writeHead(404).end();
    request.url = url.slice(PATH.length);
    files(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  site.url = `http://127.0.0.1:${server.address().port}${PATH}/`;
  return site;
}
