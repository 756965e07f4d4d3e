import { execFileSync } from 'node:child_process';

import type { Stage } from '../support/stage.js';

/** The host's own settings of git must reach neither a test nor its server. */
export const NO_GIT_SETTINGS = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** Makes a repository with no identity, and gives a function that runs git in the stage's folder. */
export function repositoryIn(stage: Stage, top = stage.dir) {
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=ops', '-c', 'user.email=ops@example.org', ...args], {
      cwd: stage.dir,
      env: { PATH: process.env.PATH, GIT_LITERAL_PATHSPECS: '1', ...NO_GIT_SETTINGS },
      encoding: 'utf8',
      stdio: 'pipe',
    }).trimEnd();
  git('init', '-b', 'main', top);
  const commit = (subject: string, files: Record<string, string>) => {
    stage.write(files);
    git('add', '--', ...Object.keys(files));
    git('commit', '-m', subject);
  };
  return { git, commit };
}
