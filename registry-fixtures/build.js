// Rebuilds the registry, capdag.toml and capdag.lock in this folder. Build the command first.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

process.chdir(import.meta.dirname);
const KEYS = 'test-only-keys';
const scratch = fs.mkdtempSync(join(tmpdir(), 'capdag-fixtures-'));

function capdag(args, nodeFlags = []) {
  const env = { ...process.env, CAPDAG_HOME: join(scratch, 'home') };
  const options = { env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] };
  return execFileSync(process.execPath, [...nodeFlags, '../bin/capdag.js', '-q', ...args], options);
}

function makeKeys() {
  // The certificate runs for a century from 2020, so that the tests pass whatever the clock says.
  const in2020 = '--import=data:text/javascript,Date.now=()=>Date.UTC(2020,0,2)';
  capdag(['registry', 'keygen', KEYS, '--days', '36500'], [in2020]);
  for (const name of fs.readdirSync(KEYS).filter((each) => /\.(key|pub)$/.test(each))) {
    const text = fs.readFileSync(join(KEYS, name), 'utf8');
    fs.writeFileSync(join(KEYS, name), text.replace(': ', ': FOR TESTS ONLY, known to all: '));
  }
}

try {
  if (!fs.existsSync(KEYS)) makeKeys();
  for (const made of ['registry', 'capdag.lock']) fs.rmSync(made, { recursive: true, force: true });
  const cartridge = join(scratch, 'slugs');
  capdag(['dev', 'new', cartridge]);
  fs.copyFileSync('slugs.mjs', join(cartridge, 'cartridge.mjs'));
  const publish = ['registry', 'publish', 'registry', cartridge];
  const table = capdag([...publish, '--keys', KEYS, '--media', 'media.json']);
  const warning = '# Anyone can sign with these keys. Trust them nowhere else.\n';
  fs.writeFileSync(
    'capdag.toml',
    warning + table.replace(/file:.*\/registry\//g, 'file:registry/'),
  );
  capdag(['cartridge', 'install', 'slugs']);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
