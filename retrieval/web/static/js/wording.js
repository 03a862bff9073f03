// Evidence in a few words.

export const nameOf = (path) => path.split("/").at(-1);

export const counted = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const sizeOf = ({ width, height }) => `${width} × ${height}`;

export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** What turns the query into the result, leaving out what does not change. */
export function pose({ mirrored, rotation, scale }) {
  const degrees = Math.round(rotation);
  return [
    mirrored && "mirrored",
    degrees !== 0 && `turned ${degrees}°`,
    percent(scale) !== "100%" && `scaled to ${percent(scale)}`,
  ].filter(Boolean);
}

export const support = (result) =>
  result.outline
    ? [counted(result.inliers, "point"), ...pose(result)].join(" · ")
    : `Score ${result.score}`;
