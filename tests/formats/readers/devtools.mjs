// Prints what the model of Chrome's DevTools makes of a .cpuprofile.
import { readFileSync } from "node:fs";
import { CPUProfileDataModel } from "@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js";

const model = new CPUProfileDataModel(JSON.parse(readFileSync(process.argv[2], "utf8")));

/** @type {Map<string, number>} The flame chart's milliseconds, by stack. */
const times = new Map();
/** @type {string[]} */
const stack = [];
model.forEachFrame(
  (_depth, node) => stack.push(node.functionName),
  (_depth, _node, _index, _start, _duration, self) => {
    const key = stack.join(";");
    times.set(key, (times.get(key) ?? 0) + self);
    stack.pop();
  },
);

console.log(
  JSON.stringify({
    order: model.samples?.map((id) => model.nodeById(id)?.functionName),
    total: model.profileHead.total,
    times: Object.fromEntries(times),
  }),
);
