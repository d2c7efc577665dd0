import { useMemo } from "preact/hooks";
import { formatShare, formatValue } from "../core/format";
import { listedName } from "../core/names";
import type { FunctionRow } from "../core/replies";
import { nameFilter } from "../flame/search";
import { Empty } from "./panel";
import { type Column, type Order, Table } from "./table";

export function FunctionName({ name, href }: { name: string; href?: string }) {
  return href ? (
    <a class="code" href={href} title={name}>
      {listedName(name)}
    </a>
  ) : (
    <span class="code" title={name}>
      {listedName(name)}
    </span>
  );
}

export function Bar({ share, kind = "" }: { share: number; kind?: string }) {
  return (
    <span class={`bar ${kind}`}>
      <i style={{ width: `${Math.min(100 * share, 100)}%` }} />
    </span>
  );
}

/** A column of amounts, each with its share of a whole. */
export function amountColumn<Row>(
  title: string,
  amount: (row: Row) => number,
  whole: number,
  unit: string,
): Column<Row> {
  return {
    title,
    kind: "number",
    key: amount,
    cell: (row) => (
      <span class="amount">
        {formatValue(amount(row), unit)}
        <span class="share">{formatShare(amount(row), whole)}</span>
        <Bar share={whole ? amount(row) / whole : 0} />
      </span>
    ),
  };
}

export function nameColumn<Row extends { name: string }>(
  linkTo?: (name: string) => string,
): Column<Row> {
  return {
    title: "Function",
    kind: "wide",
    key: (row) => row.name,
    cell: (row) => <FunctionName name={row.name} href={linkTo?.(row.name)} />,
  };
}

interface Props {
  rows: FunctionRow[];
  total: number;
  unit: string;
  search?: string;
  order?: Order;
  onOrder?(order: Order): void;
  functionLink?(name: string): string;
}

export function FunctionTable({ rows, total, unit, search, order, onOrder, functionLink }: Props) {
  const matching = useMemo(() => {
    const matches = nameFilter(search ?? "");
    return rows.filter((row) => matches(row.name));
  }, [rows, search]);
  if (matching.length === 0)
    return <Empty>No function {search ? "matches the search" : "was sampled"}.</Empty>;
  const columns: Column<FunctionRow>[] = [
    nameColumn(functionLink),
    { ...amountColumn("Self", (row) => row.self, total, unit), hint: "In the function's own code" },
    { ...amountColumn("Total", (row) => row.total, total, unit), hint: "With all that it calls" },
  ];
  return <Table columns={columns} rows={matching} order={order ?? "-Self"} onOrder={onOrder} />;
}
