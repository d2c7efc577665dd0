import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../core/format";
import { compareNaturally } from "../core/order";

export interface Column<Row> {
  title: string;
  /** `shown` are all the rows in view, for a scale that they share. */
  cell(row: Row, shown: Row[]): ComponentChildren;
  /** Makes the column sortable. */
  key?(row: Row): number | string;
  /** A "wide" column takes the room that the others leave, and cuts its text short. */
  kind?: "number" | "wide";
  hint?: string;
}

/** A column's title; with "-" before it, the order is descending. */
export type Order = string | undefined;

interface Props<Row> {
  columns: Column<Row>[];
  rows: Row[];
  pageSize?: number;
  /** Given together, where the order is kept elsewhere, such as in the address. */
  order?: Order;
  onOrder?(order: Order): void;
}

function directionOf(order: Order, title: string): "ascending" | "descending" | undefined {
  if (order === title) return "ascending";
  return order === `-${title}` ? "descending" : undefined;
}

function sortRows<Row>(rows: Row[], columns: Column<Row>[], order: Order): Row[] {
  const column = columns.find(({ title }) => directionOf(order, title));
  const key = column?.key;
  if (!key) return rows;
  const sign = order === column.title ? 1 : -1;
  return [...rows].sort((a, b) => sign * compareNaturally(key(a), key(b)));
}

export function Table<Row>({ columns, rows, pageSize = 25, ...given }: Props<Row>) {
  const [ownOrder, setOwnOrder] = useState(given.order);
  const [order, setOrder] = given.onOrder ? [given.order, given.onOrder] : [ownOrder, setOwnOrder];
  const [shown, setShown] = useState(pageSize);
  const sorted = useMemo(() => sortRows(rows, columns, order), [rows, order]);

  const sortBy = ({ title, kind }: Column<Row>) => {
    const direction = directionOf(order, title);
    const descend = direction ? direction === "ascending" : kind === "number";
    setOrder(descend ? `-${title}` : title);
  };
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th
                key={index}
                class={column.kind}
                title={column.hint}
                aria-sort={directionOf(order, column.title)}
              >
                {column.key ? (
                  <button type="button" onClick={() => sortBy(column)}>
                    {column.title}
                  </button>
                ) : (
                  column.title
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted.slice(0, shown).map((row, rowIndex, page) => (
            <tr key={rowIndex}>
              {columns.map((column, index) => (
                <td key={index} class={column.kind}>
                  {column.cell(row, page)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more ({formatCount(rows.length - shown)} left)
        </button>
      )}
    </div>
  );
}
