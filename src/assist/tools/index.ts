import type { Workspace } from '../workspace.js';
import type { Tool } from './tool.js';

const TOOLS: readonly ((workspace: Workspace) => Tool)[] = [];

export function toolsOf(workspace: Workspace): Tool[] {
  return TOOLS.map((toolFor) => toolFor(workspace));
}
