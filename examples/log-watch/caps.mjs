export function summary(window) {
  const lines = window.split('\n');
  return `${lines.length} error(s), the last: ${lines.at(-1)}`;
}
