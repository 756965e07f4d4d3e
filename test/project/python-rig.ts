import { needs } from '../support/needs.js';
import type { Running } from '../support/running.js';
import type { Stage } from '../support/stage.js';

export const NEEDS_PYTHON = needs('python3');

/** Gives the project a `steps.py`. Its lines after the first are indented by six spaces. */
export function withPython<S extends Stage>(stage: S, source: string): S {
  stage.write({
    'steps.py': source.replace(/^ {6}/gm, ''),
    'capdag.toml': 'modules = ["steps.py"]',
  });
  return stage;
}

export const lines = (piped: string) => ({ stdin: { piped } });

export function rowsOf(run: Running) {
  run.failed(0);
  return run.stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}
