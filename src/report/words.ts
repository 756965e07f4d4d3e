export function counted(count: number, noun: string): string {
  // `toLocaleString` would load a locale, which takes longer than the rest of a short run's report.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
