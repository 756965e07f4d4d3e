export function withCommas(count: number): string {
  // `toLocaleString` would load a locale, which takes longer than the rest of a short run's report.
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** As in "3.2 s", "4 min 05 s" and "2 h 10 min". `decimals` applies below a minute. */
export function duration(seconds: number, decimals = 0): string {
  if (seconds < 59.5) return `${seconds.toFixed(decimals)} s`;
  const whole = Math.round(seconds);
  const [count, large, small] = whole < 3600 ? [whole, 'min', 's'] : [whole / 60, 'h', 'min'];
  const rest = String(Math.floor(count % 60)).padStart(2, '0');
  return `${Math.floor(count / 60)} ${large} ${rest} ${small}`;
}

export function size(bytes: number): string {
  const [figure, prefix] = scaled(bytes);
  return `${prefix ? figure : bytes} ${prefix}B`;
}

/** As in "1.2k/s", or "3.0/min" for what is slow. */
export function rate(perSecond: number): string {
  if (perSecond >= 0.5) return `${scaled(perSecond).join('')}/s`;
  const [count, unit] = perSecond * 60 >= 0.5 ? [perSecond * 60, 'min'] : [perSecond * 3600, 'h'];
  return `${scaled(count)[0]}/${unit}`;
}

function scaled(value: number): [figure: string, prefix: string] {
  let [figure, power] = [value, 0];
  for (; figure >= 999.5 && power < 4; power++) figure /= 1000;
  return [figure.toFixed(figure < 9.95 ? 1 : 0), ['', 'k', 'M', 'G', 'T'][power]!];
}
