/**
 * The parser knows one kind of line end, and no blanks before a quote. This makes text so, and
 * leaves what is quoted alone. The text starts with a row, and may stop anywhere.
 */
export function tidier(delimiter: string): (text: string) => string {
  const code = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const blanks = delimiter === ' ' ? '' : ' *';
  // A CR at the very end may be half of a CRLF.
  const marks = new RegExp(`(?<=^|[${code}\\r\\n])${blanks}"|\\r\\n|\\r(?!$)`, 'g');
  return (text) => {
    if (!text.includes('\r') && !text.includes(' "')) return text;
    let [tidy, from] = ['', 0];
    for (let mark; (mark = marks.exec(text));) {
      const opensCell = mark[0].endsWith('"');
      tidy += text.slice(from, mark.index) + (opensCell ? '"' : '\n');
      from = marks.lastIndex;
      if (opensCell) marks.lastIndex = afterQuoted(text, from);
    }
    return tidy + text.slice(from);
  };
}

function afterQuoted(text: string, start: number): number {
  let at = text.indexOf('"', start);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at < 0 ? text.length : at + 1;
}
