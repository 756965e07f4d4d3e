import { lazy, type ReactNode } from 'react';

import { projectFiles } from '../../api/viewer.js';
import { LazyPart } from '../common/lazy-part.js';

const Viewer = lazy(async () => ({ default: (await import('../viewer/viewer.js')).Viewer }));

interface Props {
  readonly path: string;
  /** The viewer starts anew when this changes. */
  readonly version: string | undefined;
  readonly title: string;
}

/** A file of the project as it is on disk. */
export function FileViewer({ path, version, title }: Props): ReactNode {
  return (
    <div className="unedited">
      <LazyPart>
        <Viewer key={version} source={projectFiles} id={path} title={title} />
      </LazyPart>
    </div>
  );
}
