// usage: node group_by.mjs STACK-IDS
// Prints the median milliseconds that ClickHouse takes to group the samples by stack id.
import { Session } from "chdb";

const session = new Session();
const times = [];

session.query("CREATE TABLE samples (stack UInt32) ENGINE = MergeTree ORDER BY tuple()");
session.queryBind(
  "INSERT INTO samples SELECT * FROM file({path:String}, RowBinary, 'stack UInt32')",
  {
    path: process.argv[2],
  },
);
session.query("OPTIMIZE TABLE samples FINAL");
for (let round = 0; round < 9; round++) {
  const start = performance.now();

  session.query("SELECT stack, count() FROM samples GROUP BY stack FORMAT Null");
  times.push(performance.now() - start);
}
console.log(times.sort((a, b) => a - b)[4]);
session.cleanup();
