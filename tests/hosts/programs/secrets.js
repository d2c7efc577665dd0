// Has V8 name generated code after paths, URLs, patterns and source text.
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");

const source = `(function generatedFunction() {
    let sum = "SECRET-in-the-source".length;
    for (let i = 0; i < 300000; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
})`;
const origins = [
  __filename,
  pathToFileURL(__filename).href,
  "/home/SECRET user/My SECRET (files)/script.js",
  "C:\\Users\\SECRET\\script.js",
  "SECRET/relative/script.js",
  "https://SECRET.example/SECRET/script.js?token=SECRET/SECRET",
  "https://example.com/script.js#SECRET",
  "https://user:SECRET@SECRET.example",
  "data:text/javascript,SECRET",
];
const jobs = origins.map((filename) => vm.runInThisContext(source, { filename }));
const pattern = new RegExp(`(a|b)*${process.argv[2]}`);
const text = "ab".repeat(400);

jobs.push(() => pattern.test(text));
for (const job of jobs) {
  const start = process.cpuUsage();

  while (process.cpuUsage(start).user < 50000) job();
}
