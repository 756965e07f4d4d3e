import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/** Debian puts its servers in /usr/sbin, which only root has on the PATH. */
export const SERVER_PATH = `${process.env.PATH}${delimiter}/usr/sbin`;

/**
 * Options that skip a test, and say why, unless the system has these programs and absolute paths.
 * Without them a test may use only Node, bash and the standard Unix tools.
 */
export function needs(...names: string[]) {
  const folders = SERVER_PATH.split(delimiter);
  const missing = names.filter((name) => !folders.some((at) => existsSync(resolve(at, name))));
  return { skip: missing.length > 0 && `it needs ${missing.join(' and ')}` };
}

/** For `Stage.terminal`, which takes the flags of Linux's `script`. */
export const NEEDS_TERMINAL = needs('script', '/proc');

/** Having the programs is not enough: a container may forbid them. */
export function needsNamespaces() {
  const { status } = spawnSync('unshare', ['-rn', 'ip', 'link', 'add', 'type', 'veth']);
  return { skip: status !== 0 && 'it needs network namespaces' };
}
