// Uploaded queries stay in this browser for a day, so that a reload or Back finds them again.

const KEPT_MILLISECONDS = 24 * 60 * 60 * 1000;
const KEPT_IN_MEMORY = 8;
const LARGEST_BYTES = 100_000_000; // The server takes no more.

const recent = new Map();
const parts = new WeakMap();

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("uploads");
opening.onupgradeneeded = () => opening.result.createObjectStore("files");
const database = settled(opening);

/** With storage that is full or blocked, uploads last only until a reload. */
const stored = (act) =>
  database
    .then((open) => settled(act(open.transaction("files", "readwrite").objectStore("files"))))
    .catch(() => null);

/** The key of a copy of a file, which outlives the file's renaming. Keys are times. */
export async function keep(file) {
  if (file.size > LARGEST_BYTES) throw new Error(`it is over ${LARGEST_BYTES / 1e6} MB`);
  const [key, copy] = [Date.now(), { name: file.name, bytes: await file.arrayBuffer() }];
  hold(key, copy);
  await stored((files) => files.put(copy, key));
  return String(key);
}

/** The File that was kept under a key, or null. */
export async function kept(text) {
  const key = Number(text);
  const copy = !recent.has(key) && (await stored((files) => files.get(key)));
  if (copy) hold(key, copy);
  return recent.get(key) ?? null;
}

/** One picture of an upload, always as the same File. Its `position` is JSON. */
export function partOf(file, position) {
  const known = parts.get(file) ?? parts.set(file, new Map()).get(file);
  if (!known.has(position))
    known.set(position, Object.assign(new File([file], file.name), { position }));
  return known.get(position);
}

function hold(key, { name, bytes }) {
  recent.set(key, new File([bytes], name));
  if (recent.size > KEPT_IN_MEMORY) recent.delete(recent.keys().next().value);
}

stored((files) => files.delete(IDBKeyRange.upperBound(Date.now() - KEPT_MILLISECONDS)));
