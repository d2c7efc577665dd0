// Burns some time under Pyroscope's agent, which reports to a URL with an upload key.
import Pyroscope from "@pyroscope/nodejs";

/** @param {number} milliseconds */
function knownHotFunction(milliseconds) {
  let sum = 0;
  for (const end = Date.now() + milliseconds; Date.now() < end; ) sum += Math.random();
  return sum;
}

Pyroscope.init({
  serverAddress: process.argv[2],
  basicAuthUser: "anyone",
  basicAuthPassword: process.argv[3],
  appName: "shop.web",
  tags: { region: "north" },
  wall: { collectCpuTime: true },
});
Pyroscope.start();
knownHotFunction(500);
await Pyroscope.stop();
