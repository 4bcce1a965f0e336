import type { ReactNode } from "react";
import type { Query } from "../../../api/client.js";
import { isEntityId } from "../../../history/events.js";
import { hrefOf } from "../data/address.js";

export const number = (count: number): string => count.toLocaleString("en");
export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;
export const utc = (time: string | number): string =>
  new Date(time).toISOString().slice(0, 19).replace("T", " ");
export const secondsIn = (time: number): string => utc(time).slice(11);

const tones = {
  good: /^(completed|succeeded|repaired|rewound|undone|fired)$/i,
  bad: /^(failed|certain|stalled)$/i,
  busy: /^(running|open|planned|pending)$/i,
  warn: /^(suspended|suspected|skipped|locked)$/i,
};

export function toneOf(word: string | undefined): string {
  return Object.entries(tones).find(([, pattern]) => pattern.test(word ?? ""))?.[0] ?? "plain";
}

export function Badge({ children }: { children: string }): ReactNode {
  return <span className={`badge ${toneOf(children)}`}>{children}</span>;
}

export function Time({ of }: { of: string | undefined }): ReactNode {
  return (
    of && (
      <time dateTime={of} title={new Date(of).toString()}>
        {utc(of)}
      </time>
    )
  );
}

interface LinkProps {
  readonly to: string;
  readonly query?: Query;
  readonly className?: string;
  readonly children: ReactNode;
}

export function Link({ to, query, ...rest }: LinkProps): ReactNode {
  return <a href={hrefOf(to, query)} {...rest} />;
}

export function InstanceLink({ id }: { id: string }): ReactNode {
  return (
    <Link className="id" to={isEntityId(id) ? "entity" : "instance"} query={{ id }}>
      {id}
    </Link>
  );
}

export function Heading({
  title,
  badge,
  children,
}: {
  title: string;
  badge?: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="heading">
      <title>{`${title} · Respool`}</title>
      <h1>{title}</h1>
      {badge && (
        <span role="status">
          <Badge>{badge}</Badge>
        </span>
      )}
      <div className="buttons">{children}</div>
    </div>
  );
}

interface CardProps {
  readonly title: string;
  readonly className?: string;
  readonly tools?: ReactNode;
  readonly children: ReactNode;
}

export function Card({ title, className = "", tools, children }: CardProps): ReactNode {
  return (
    <section className={`card ${className}`} aria-label={title}>
      <div className="card-head">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

/** Leaves out what has no value. */
export function Facts({ of }: { of: Readonly<Record<string, ReactNode>> }): ReactNode {
  const given = Object.entries(of).filter(
    ([, value]) => value !== undefined && value !== false && value !== "",
  );
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Quiet({ children }: { children: ReactNode }): ReactNode {
  return <p className="quiet">{children}</p>;
}

export function Notice({
  tone = "warn",
  children,
}: {
  tone?: "warn" | "bad" | "busy";
  children: ReactNode;
}): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

interface TableProps<Item> {
  readonly items: readonly Item[];
  readonly keyOf: (item: Item, index: number) => string | number;
  readonly columns: Readonly<Record<string, ((item: Item) => ReactNode) | false>>;
  /** In place of a column's name. */
  readonly heads?: Readonly<Record<string, ReactNode>>;
}

/** On a narrow screen each row becomes a block, and the cells show their own headings. */
export function Table<Item>({ items, keyOf, columns, heads }: TableProps<Item>): ReactNode {
  const shown = Object.entries(columns).flatMap(([name, cell]) => (cell ? [{ name, cell }] : []));
  if (items.length === 0) return undefined;
  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ name }) => (
            <th key={name} data-column={name}>
              {heads?.[name] ?? name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item, index) => (
          <tr key={keyOf(item, index)}>
            {shown.map(({ name, cell }) => (
              <td key={name} data-column={name}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
