/**
 * "1 model", "5,000 models".
 * @param {number} count
 * @param {string} noun
 */
export function countOf(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** @param {number} seconds */
export function age(seconds) {
  const hours = Math.floor(seconds / 3600);
  if (hours >= 48) return countOf(Math.floor(hours / 24), 'day');
  return hours >= 2 ? countOf(hours, 'hour') : countOf(Math.floor(seconds / 60), 'minute');
}

/**
 * In the reader's time zone.
 * @param {string} instant
 */
export function moment(instant) {
  return new Date(instant).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

/**
 * Cuts the middle out, since names often differ only at one end.
 * @param {string} text
 * @param {number} most
 */
export function shorten(text, most) {
  const letters = [...text];
  const half = Math.floor((most - 1) / 2);
  return letters.length <= most ? text : `${letters.slice(0, half).join('')}…${letters.slice(-half).join('')}`;
}
