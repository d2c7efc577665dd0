// usage: node current_engine.cjs FOLDER PORT
// Serves ClickHouse's HTTP protocol from chdb, which embeds a current release of the engine.
// Each request's settings and statement go to the engine as they came.
const { writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { Session } = require("chdb");

const [folder, port] = process.argv.slice(2);
const session = new Session(`${folder}/data`, {
  connectionArgs: [`--config-file=${folder}/config.xml`],
});
const notSettings = ["query", "database", "default_format", "wait_end_of_query"];

const inForce = new Map();

function keepInForce(verb, what) {
  if (inForce.get(verb) !== what) session.query(`${verb} ${what}`);
  inForce.set(verb, what);
}

async function answer(parameters, body) {
  const settings = [...parameters]
    .filter(([name]) => !notSettings.includes(name))
    .map(([name, value]) => `${name} = '${value}'`);
  let statement = body.toString();

  if (parameters.has("database")) keepInForce("USE", parameters.get("database"));
  if (settings.length > 0) keepInForce("SET", settings.join(", "));
  if (parameters.has("query")) {
    writeFileSync(`${folder}/block`, body);
    statement = parameters.get("query").replace("FORMAT", `FROM INFILE '${folder}/block' FORMAT`);
  }
  const format = parameters.get("default_format") ?? "TabSeparated";
  return (await session.queryAsync(statement, { format })).bytes();
}

let turn = Promise.resolve();

createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray().catch(() => []));
  const parameters = new URL(request.url, "http://localhost").searchParams;

  turn = turn
    .then(() => answer(parameters, body))
    .then(
      (bytes) => response.end(bytes),
      (error) => response.writeHead(500).end(error.message),
    );
}).listen(Number(port), "127.0.0.1");
