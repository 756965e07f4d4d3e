import { usePathname } from 'wouter/use-browser-location';

export function addressOfFile(path: string): string {
  return `/files/${path.split('/').map(encodeURIComponent).join('/')}`;
}

/** The path in the page's address. The router's own location is only partly decoded. */
export function useAddressedPath(): string | undefined {
  const encoded = usePathname().slice('/files/'.length).replace(/\/+$/, '');
  try {
    return decodeURIComponent(encoded) || undefined;
  } catch {
    return encoded;
  }
}

export function isMachine(path: string): boolean {
  return /\.machine$/i.test(path);
}

/** Whether `capdag run` may take it, and so whether it has a graph. */
export function isRunnable(path: string, text: string): boolean {
  return isMachine(path) || (/\.m?js$/i.test(path) && /['"]capdag\/flow['"]/.test(text));
}

export function isTableFile(path: string): boolean {
  return /\.(csv|tsv|jsonl|ndjson)$/i.test(path);
}

/** Whether the engine can say what is wrong with its text. */
export function isAnalysed(path: string): boolean {
  return isMachine(path) || nameOf(path) === 'capdag.toml';
}

/** With its last slash, or empty. */
export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1);
}

export function nameOf(path: string): string {
  return path.slice(folderOf(path).length);
}

/** Whether `path` is `entry`, or lies below it. */
export function isWithin(entry: string, path: string): boolean {
  return `${path}/`.startsWith(`${entry}/`);
}
