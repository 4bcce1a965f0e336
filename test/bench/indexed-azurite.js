// Loaded into Azurite, which otherwise reads and sorts a whole table for each query. This keeps each table in key
// order and seeks to a query's key range, as Azure does. All else is Azurite's own: HTTP, filters, ETags and batches.
import { createRequire } from "node:module";

const load = createRequire(import.meta.url);
const folder = "azurite/dist/src/table/persistence";
const Store = load(`${folder}/LokiTableMetadataStore.js`).default;
const Filters = load(`${folder}/LokiTableStoreQueryGenerator.js`).default;

/** The first place whose item is not before what is looked for. */
function seek(items, isBefore) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Has the methods of a LokiJS collection that Azurite calls. */
class SortedRows {
  partitionKeys = [];
  partitions = new Map();

  findOne({ PartitionKey, RowKey }) {
    const rows = this.partitions.get(PartitionKey) ?? [];
    const row = rows[seek(rows, (each) => each.RowKey < RowKey)];
    return row?.RowKey === RowKey ? row : null;
  }

  insert(row) {
    const { PartitionKey: key, RowKey } = row;
    if (!this.partitions.has(key)) {
      this.partitions.set(key, []);
      this.partitionKeys.splice(
        seek(this.partitionKeys, (each) => each < key),
        0,
        key,
      );
    }
    const rows = this.partitions.get(key);
    const place = seek(rows, (each) => each.RowKey < RowKey);
    rows.splice(place, rows[place]?.RowKey === RowKey ? 1 : 0, row);
  }

  update(row) {
    this.insert(row);
  }

  remove({ PartitionKey, RowKey }) {
    const rows = this.partitions.get(PartitionKey) ?? [];
    const place = seek(rows, (each) => each.RowKey < RowKey);
    if (rows[place]?.RowKey === RowKey) rows.splice(place, 1);
  }

  *within({ PartitionKey: [first, last], RowKey: [firstRow, lastRow] }, [nextKey = "", nextRow = ""]) {
    const { partitionKeys: keys } = this;
    for (
      let n = seek(keys, (key) => key < first || key < nextKey);
      n < keys.length && !(keys[n] > last);
      n++
    ) {
      const rows = this.partitions.get(keys[n]);
      const isBefore = ({ RowKey }) => RowKey < firstRow || (keys[n] === nextKey && RowKey < nextRow);
      for (let m = seek(rows, isBefore); m < rows.length && !(rows[m].RowKey > lastRow); m++) yield rows[m];
    }
  }
}

/** The inclusive key ranges that a filter's outermost comparisons allow. The filter itself still decides. */
function boundsOf(filter = "") {
  const bounds = { PartitionKey: ["", undefined], RowKey: ["", undefined] };
  let depth = 0;
  for (const [token, key, is, literal] of filter.matchAll(/(\w+) (\w\w) '((?:[^']|'')*)'|[()]|\bor\b/g)) {
    depth += Number(token === "(") - Number(token === ")");
    if (depth === 0 && token === "or") return boundsOf();
    if (depth > 0 || !(key in bounds)) continue;
    const value = literal.replaceAll("''", "'");
    if (/eq|g/.test(is)) bounds[key][0] = value;
    if (/eq|l/.test(is)) bounds[key][1] = value;
  }
  return bounds;
}

const { createCollectionForTable } = Store.prototype;

Store.prototype.createCollectionForTable = function (model) {
  createCollectionForTable.call(this, model);
  const rows = new SortedRows();
  const collection = this.db.getCollection(this.getTableCollectionName(model.account, model.table));
  for (const name of ["findOne", "insert", "update", "remove", "within"])
    collection[name] = rows[name].bind(rows);
};

Store.prototype.queryTableEntities = async function (context, account, table, options, ...next) {
  const passes = Filters.generateQueryForPersistenceLayer(options, context);
  const most = this.getMaxResultsOption(options);
  const start = next.map((header) => this.decodeContinuationHeader(header));
  const found = [];
  for (const row of this.getEntityCollection(account, table, context).within(
    boundsOf(options.filter),
    start,
  )) {
    if (passes(row) && found.push(row) > most) break;
  }
  const { nextPartitionKeyResponse, nextRowKeyResponse } = this.adjustQueryResultforTop(found, most);
  return [found, nextPartitionKeyResponse, nextRowKeyResponse];
};

// Blobs and messages have indexes too, but LokiJS uses only that of a query's first field, which here is the account.
const Loki = createRequire(load.resolve("azurite/package.json"))("lokijs");
const { addCollection } = Loki.prototype;
const { find } = Loki.Resultset.prototype;
const keyFields = { $BLOBS_COLLECTION$: "name", $MESSAGES_COLLECTION$: "messageId" };

Loki.prototype.addCollection = function (name, options) {
  return addCollection.call(this, name, name in keyFields ? { indices: [keyFields[name]] } : options);
};

Loki.Resultset.prototype.find = function (query, firstOnly) {
  const field = keyFields[this.collection.name];
  const key = query?.[field];
  if (key === undefined || this.filterInitialized) return find.call(this, query, firstOnly);
  const prefix = key.$regex?.slice(1).replace(/\\(.)/g, "$1");
  find.call(this, { [field]: prefix === undefined ? key : { $between: [prefix, `${prefix}\uffff`] } });
  return find.call(this, query, firstOnly);
};
