import { type ReactNode, use } from 'react';
import { Link } from 'wouter';

import { mayAct } from '../../api/endpoint.js';
import { addressOfFile } from '../editor/address.js';
import { SessionContext } from './session-context.js';

/** A place outside the folder has an absolute path, and gets no link. */
const PLACE = /(?<=thrown from )([^/\s].*?):(\d+)(?::\d+)?$/m;

/** The text of a failure, with a link to the line that threw. `folder` is where the run started. */
export function Printed({ text, folder = '.' }: { text: string; folder?: string }): ReactNode {
  const role = use(SessionContext)?.role ?? 'anyone';
  const found = PLACE.exec(text);
  if (!found || !mayAct(role, 'member')) return text;
  const [place, file, line] = found;
  return (
    <>
      {text.slice(0, found.index)}
      <Link href={`${addressOfFile(folder === '.' ? file! : `${folder}/${file}`)}?line=${line}`}>
        {place}
      </Link>
      {text.slice(found.index + place.length)}
    </>
  );
}
