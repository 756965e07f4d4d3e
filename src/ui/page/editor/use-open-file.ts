import { useQuery } from '@tanstack/react-query';

import { awaitChange, type FileContent, readFile } from '../../api/files.js';
import { call } from '../common/client.js';
import type { EditedFile } from './edited-file.js';
import { useEditedFiles } from './edited-files.js';

const POLL_MS = 400;
const BETWEEN_WAITS_MS = 50;

/** Opens a file and follows the disk. There is a `file` if it can be edited, or else `content`. */
export function useOpenFile(path: string | undefined): {
  file: EditedFile | undefined;
  content: FileContent | null | undefined;
  error: Error | null;
} {
  const files = useEditedFiles();
  const file = path === undefined ? undefined : files.get(path);
  const isInStep = file !== undefined && !file.onDisk;
  const { data, error, refetch } = useQuery({
    queryKey: [readFile.path, 'open', path],
    queryFn: () => files.load(path!),
    enabled: path !== undefined,
    // Each new attempt would clear the error of a path that cannot be opened.
    refetchInterval: ({ state }) =>
      (isInStep ? state.error : file || state.data !== undefined) ? POLL_MS : false,
    gcTime: 0,
  });
  // While the disk has the known text, the server watches it: polls would slow a run on this host.
  useQuery({
    queryKey: [awaitChange.path, path, file?.version],
    queryFn: async ({ signal }) => {
      const input = { path: file!.path, known: file!.version };
      // If the wait fails, reading tells why.
      if (await call(awaitChange, input, signal).catch(() => !signal.aborted)) await refetch();
      return null;
    },
    enabled: isInStep && !error,
    refetchInterval: ({ state }) => state.fetchStatus === 'idle' && BETWEEN_WAITS_MS,
    gcTime: 0,
  });
  return { file, content: data, error };
}
