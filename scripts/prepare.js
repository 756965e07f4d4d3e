// npm's `prepare`: builds before a pack, a link, or an install from a git URL.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

const { npm_config_global: isGlobal, npm_config_global_prefix: prefix } = process.env;

/** Runs npm on one folder, even if the npm that runs this script is global. */
function npm(cwd, ...args) {
  const local = ['--global=false', '--location=project', '--prefix', cwd];
  execFileSync('npm', [...local, ...args], { cwd, stdio: ['ignore', 2, 2] });
}

const install = (folder, which) =>
  npm(folder, 'ci', which, '--ignore-scripts', '--no-audit', '--no-fund');

/**
 * For `npm install --global GIT-URL`, npm first runs an install in a temporary clone, and that is
 * global too. It puts a link to the clone in the package's place, which would be left dangling.
 */
function linkToClone() {
  if (isGlobal !== 'true' || !process.env._PACOTE_NO_PREPARE_) return undefined;
  const place = join(prefix, 'lib/node_modules/capdag');
  const isLink = fs.lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink && fs.realpathSync(place) === process.cwd() ? place : undefined;
}

if (!fs.existsSync('node_modules/esbuild')) install(process.cwd(), '--include=dev');
const place = linkToClone();
if (place === undefined) {
  npm(process.cwd(), 'run', '--silent', 'build');
} else {
  // npm goes on to run this script again, to pack the clone, and to unpack it into this folder.
  fs.unlinkSync(place);
  for (const name of ['package.json', 'package-lock.json']) fs.cpSync(name, join(place, name));
  install(place, '--omit=dev');
  fs.rmSync(join(place, 'package-lock.json'));
}
