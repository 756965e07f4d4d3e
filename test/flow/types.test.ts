import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import ts from 'typescript';

const path = (name) => fileURLToPath(new URL(name, import.meta.url));

test('the types refuse what is miswired, and infer the rest', () => {
  const { config } = ts.readConfigFile(path('../../tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(
    { ...config, include: [] },
    ts.sys,
    path('../..'),
  );
  const program = ts.createProgram([path('types.ts')], options);
  const errors = program.getSemanticDiagnostics(program.getSourceFile(path('types.ts')));
  assert.equal(ts.formatDiagnostics(errors, ts.createCompilerHost(options)), '');
});
