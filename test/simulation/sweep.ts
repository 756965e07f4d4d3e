// Simulates the seeds from FIRST to LAST, and prints how many runs went through what.
import { tuneV8 } from '../../src/process/v8-flags.js';
import { simulate } from './simulate.js';

const [first, last] = process.argv.slice(2).map(Number);
const seen = {};
let seed = first;

process.on('uncaughtExceptionMonitor', () => {
  console.error(`replay it with SEEDS=${seed} npm test -- test/simulation/simulation.test.ts`);
});
tuneV8();
for (; seed <= last; seed++) {
  for (const feature of await simulate(seed)) seen[feature] = (seen[feature] ?? 0) + 1;
}
console.log(JSON.stringify(seen));
