// usage: devtools.mjs stacks|order|totals FILE
// Prints what the model of Chrome's DevTools makes of a .cpuprofile: its flame chart as folded
// stacks in nanoseconds, the function of each sample, or their count and nanoseconds.
import { readFileSync } from "node:fs";
import { CPUProfileDataModel } from "@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js";
import { printStack } from "./folded.mjs";

const [wanted, path] = process.argv.slice(2);
const file = JSON.parse(readFileSync(path, "utf8"));
// The model pads its samples to the length of an old file's timestamps.
const count = file.samples.length;
const model = new CPUProfileDataModel(file);

/** @type {string[]} */
const stack = [];
if (wanted === "order") {
  for (const id of model.samples) console.log(model.nodeById(id).functionName);
} else if (wanted === "totals") {
  console.log(count, (model.profileEndTime - model.profileStartTime) * 1e6);
} else {
  model.forEachFrame(
    (_depth, node) => stack.push(node.functionName),
    (_depth, _node, _index, _start, _duration, self) => {
      printStack(stack, Math.max(self, 0));
      stack.pop();
    },
  );
}
