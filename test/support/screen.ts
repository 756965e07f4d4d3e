/** What a terminal with endless lines shows after this output. It knows the codes that we send. */
export function screenAfter(output: string) {
  const lines: string[][] = [[]];
  let [row, column] = [0, 0];
  // eslint-disable-next-line no-control-regex -- it reads escape codes
  for (const [text, count, code] of output.matchAll(/\x1b\[([?\d]*)([A-Za-z])|[^]/gu)) {
    if (text === '\r') column = 0;
    else if (text === '\n') lines[++row] ??= [];
    else if (code === 'A') row -= Number(count);
    else if (code === 'K' || code === 'J') {
      lines[row].splice(column);
      if (code === 'J') lines.splice(row + 1);
    } else if (code === undefined) lines[row][column++] = text;
  }
  return lines
    .map((line) =>
      Array.from(line, (cell) => cell ?? ' ')
        .join('')
        .trimEnd(),
    )
    .join('\n');
}
