const UNICODE = {
  done: '✓',
  tolerated: '△',
  stopped: '■',
  failed: '✗',
  running: '▸',
  dot: '·',
  arrow: '→',
  more: '…',
  full: '━',
  empty: '─',
};

export type Symbols = typeof UNICODE;

const ASCII: Symbols = {
  done: '+',
  tolerated: '!',
  stopped: '#',
  failed: 'x',
  running: '>',
  dot: '-',
  arrow: '->',
  more: '~',
  full: '#',
  empty: '-',
};

export function isUtf8Locale(): boolean {
  const { LC_ALL, LC_CTYPE, LANG } = process.env;
  return /utf-?8/i.test(LC_ALL || LC_CTYPE || LANG || '');
}

export function symbols(): Symbols {
  return isUtf8Locale() ? UNICODE : ASCII;
}
