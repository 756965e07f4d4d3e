import { didYouMean } from '../events/suggest.js';
import type { Farm } from '../plan/plan.js';
import type { TomlTable } from '../project/toml-table.js';
import { MAX_WORKERS } from './limits.js';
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
  table.only(['workers', 'emit', 'key', 'collect']);
  const [workers, key] = [table.count('workers'), table.text('key')];
  const emit = choice(table, 'emit', ['on_demand', 'round_robin', 'key']);
  const collect = choice(table, 'collect', ['ordered', 'first_come']);
  if (workers !== undefined && workers > MAX_WORKERS) {
    table.refuse('workers', `must be at most ${MAX_WORKERS}`);
  }
  if (emit === 'key' && key === undefined) {
    table.refuse('emit', 'needs the field to go by', 'add key = "FIELD"');
  }
  if (emit !== 'key' && key !== undefined) table.refuse('key', 'needs emit = "key"');
  return { ...(workers && { workers }), ...(emit && { emit, key }), ...(collect && { collect }) };
}

function choice<T extends string>(
  table: TomlTable,
  key: string,
  known: readonly T[],
): T | undefined {
  const written = table.text(key);
  const chosen = known.find((each) => each === written);
  if (written === undefined || chosen !== undefined) return chosen;
  return table.refuse(
    key,
    `cannot be "${written}"`,
    didYouMean(written, known, `use ${known.join(' or ')}`),
  );
}
