// A model hub on loopback. A third of a model's weights come at once, and the rest slowly.
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer } from "node:http";
import { clearInterval, setInterval } from "node:timers";

const COMMIT = "a".repeat(40);
const SIZE = 30_000_000;

export async function startHub() {
  const hub = { isDown: false, transfers: 0 };
  const server = createServer((request, response) => {
    if (hub.isDown) return response.writeHead(429).end();
    if (request.url.startsWith("/api/")) {
      const siblings = [{ rfilename: "model.safetensors", size: SIZE }];
      return response.end(JSON.stringify({ id: "loop/model", sha: COMMIT, siblings }));
    }
    response.writeHead(200, { "Content-Length": SIZE, ETag: "weights", "X-Repo-Commit": COMMIT });
    if (request.method === "HEAD") return response.end();
    hub.transfers++;
    response.write(Buffer.alloc(SIZE / 3));
    const timer = setInterval(() => response.write(Buffer.alloc(30_000)), 100);
    response.on("close", () => {
      clearInterval(timer);
      hub.transfers--;
      server.emit("dropped");
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(hub, {
    url: `http://127.0.0.1:${server.address().port}`,
    dropped: () => hub.transfers && once(server, "dropped"),
    stop: () => server.close().closeAllConnections(),
  });
}
