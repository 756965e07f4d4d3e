import type { Workspace } from '../workspace.js';
import { describeCap, findCaps, findPrograms } from './caps.js';
import { check } from './check.js';
import { readFile, writeFile } from './files.js';
import { readManual } from './manual.js';
import type { Tool } from './tool.js';
import { saveTest, trySample } from './try.js';

const TOOLS = [
  findCaps,
  describeCap,
  findPrograms,
  readManual,
  readFile,
  writeFile,
  check,
  trySample,
  saveTest,
];

export function toolsOf(workspace: Workspace): Tool[] {
  return TOOLS.map((toolFor) => toolFor(workspace));
}
