import type { Farm } from '../plan/plan.js';
import type { TomlTable } from '../project/toml-table.js';
import { STEP_KEYS } from './deploy-keys.js';
import { type StepNames, stepsMatching } from './steps.js';

/** Reads `[steps]`. Where tables overlap, a step's own name beats its alias, and that a glob. */
export function readFarms<T extends StepNames>(
  steps: TomlTable,
  all: readonly T[],
): Map<T, Partial<Farm>> {
  const entries = steps.keys.flatMap((word) => {
    const settings = readFarm(steps.table(word));
    return stepsMatching(word, all, steps, word).map((step) => {
      const rank = step.name === word ? 2 : step.alias === word ? 1 : 0;
      return { step, settings, rank };
    });
  });
  const farms = new Map<T, Partial<Farm>>();
  for (const { step, settings } of entries.sort((a, b) => a.rank - b.rank)) {
    farms.set(step, { ...farms.get(step), ...settings });
  }
  return farms;
}

function readFarm(table: TomlTable): Partial<Farm> {
  const { workers, emit, key, collect } = table.read(STEP_KEYS);
  if (emit === 'key' && key === undefined) {
    table.refuse('emit', 'needs the field to go by', 'add key = "FIELD"');
  }
  if (emit !== 'key' && key !== undefined) table.refuse('key', 'needs emit = "key"');
  return { ...(workers && { workers }), ...(emit && { emit, key }), ...(collect && { collect }) };
}
