// One tooltip for the page, kept outside the views so that hovering re-renders none of them.
import { render } from "preact";

export type Fact = [label: string, value: string];

const OFFSET = 14;
const element = document.createElement("div");

element.className = "tooltip";
element.hidden = true;
document.body.append(element);

export function showTooltip(
  at: { clientX: number; clientY: number },
  title: string,
  facts: Fact[],
): void {
  render(
    <>
      <div class="code">{title}</div>
      <dl>{facts.flatMap(([label, value]) => [<dt>{label}</dt>, <dd>{value}</dd>])}</dl>
    </>,
    element,
  );
  element.hidden = false;
  const place = (position: number, length: number, room: number) =>
    position + length + 2 * OFFSET < room
      ? position + OFFSET
      : Math.max(position - length - OFFSET, 0);
  const x = place(at.clientX, element.offsetWidth, innerWidth);
  const y = place(at.clientY, element.offsetHeight, innerHeight);
  element.style.transform = `translate(${x}px, ${y}px)`;
}

export function hideTooltip(): void {
  element.hidden = true;
}
