/**
 * The cells of a line in which a quote is text, unless it encloses a whole cell correctly.
 * `isOpen` says that a quote starts a cell and is not closed on this line.
 */
export function splitLine(line: string, delimiter: string): { cells: string[]; isOpen: boolean } {
  const cells: string[] = [];
  let isOpen = false;
  for (let at = 0, end; at <= line.length; at = end + 1) {
    end = line[at] === '"' ? afterQuoted(line, at + 1) : -1;
    if (end !== undefined && (end === line.length || line[end] === delimiter)) {
      cells.push(line.slice(at + 1, end - 1).replaceAll('""', '"'));
      continue;
    }
    isOpen ||= end === undefined;
    end = line.indexOf(delimiter, at);
    if (end < 0) end = line.length;
    cells.push(line.slice(at, end));
  }
  return { cells, isOpen };
}

/** The place after the quote that closes a cell, or nothing if none does. */
export function afterQuoted(text: string, start: number): number | undefined {
  let at = text.indexOf('"', start);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at < 0 ? undefined : at + 1;
}
