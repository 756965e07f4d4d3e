#!/usr/bin/env node
if (process.platform === 'win32') {
  console.error(
    'error: capdag needs Unix processes and signals; on Windows, install it inside WSL',
  );
  process.exit(1);
}
require('../dist/cli.cjs');
