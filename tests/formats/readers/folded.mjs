/**
 * Prints what a reader saw as folded stacks.
 * @param {string[]} stack outermost first
 * @param {number} milliseconds
 */
export function printStack(stack, milliseconds) {
  console.log(` ${stack.join(";")} ${Math.round(milliseconds * 1000) * 1000}`);
}
