/**
 * A table that sorts and filters. It makes a row when it first shows it, and shows `pageSize` at a time.
 *
 * A column has a `title` and a `text(item)`. It may have a `key(item)` to sort by, a `width` in pixels, a `kind` or
 * `kindOf(item)` for its cells' class, a `hint`, and a `share(item)` from 0 to 1 that is drawn as a bar.
 */
class Table {
  constructor(pane, items, columns, { decorate = () => {}, pageSize = Infinity } = {}) {
    Object.assign(this, { pane, columns, decorate, pageSize, limit: pageSize, items: [...items], rows: new Map() });
    this.keep = () => true;
    this.body = html("tbody");
    this.heads = columns.map((column, number) =>
      html("th", { class: column.kind, title: column.hint }, [button(column.title, () => this.sortBy(number))]));
    const table = html("table", {}, [html("thead", {}, [html("tr", {}, this.heads)]), this.body]);
    const widths = columns.map((column) => (column.width ? `${column.width}px` : "minmax(0, 1fr)"));
    table.style.setProperty("--columns", widths.join(" "));
    table.style.minWidth = `${columns.reduce((sum, column) => sum + (column.width ?? 140), 0)}px`;
    this.more = button("Show more", () => this.show(this.limit + pageSize), { class: "more" });
    pane.append(table, this.more);
    this.show(pageSize);
  }

  cellOf(item, column) {
    const text = column.text(item);
    const title = column.kind === "number" ? null : text;
    const cell = html("td", { class: column.kindOf?.(item) ?? column.kind, title }, [html("span", {}, [text])]);
    if (column.share) {
      cell.classList.add("bar");
      cell.style.setProperty("--share", column.share(item));
    }
    return cell;
  }

  rowOf(item) {
    if (!this.rows.has(item)) {
      const row = html("tr", {}, this.columns.map((column) => this.cellOf(item, column)));
      this.decorate(row, item);
      this.rows.set(item, row);
    }
    return this.rows.get(item);
  }

  show(limit) {
    this.limit = limit;
    this.shown = this.items.filter(this.keep);
    this.body.replaceChildren(fill(new DocumentFragment(), {}, this.shown.slice(0, limit).map((item) => this.rowOf(item))));
    this.more.hidden = this.shown.length <= limit;
  }

  filter(keep) {
    this.keep = keep;
    this.show(this.pageSize);
  }

  /** Bars start with the longest, the rest with the first. A second click reverses. */
  sortBy(number) {
    const column = this.columns[number];
    const before = this.heads[number].getAttribute("aria-sort");
    const descending = before ? before === "ascending" : Boolean(column.share);
    this.heads.forEach((head) => head.removeAttribute("aria-sort"));
    this.heads[number].setAttribute("aria-sort", descending ? "descending" : "ascending");
    const collator = new Intl.Collator("en", { numeric: true });
    const order = column.key
      ? (a, b) => (column.key(a) > column.key(b)) - (column.key(a) < column.key(b))
      : (a, b) => collator.compare(column.text(a), column.text(b));
    this.items.sort(descending ? (a, b) => order(b, a) : order);
    this.show(this.pageSize);
    this.pane.scrollTop = 0;
  }
}

