// Numbers and times, as the page writes them.

const numbers = new Intl.NumberFormat('en');
const times = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const days = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });

export const count = (number) => numbers.format(number);
export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const rate = (each) => count(each < 100 ? Math.round(each * 10) / 10 : Math.round(each));

export function duration(ms) {
  const seconds = Math.floor(Math.max(0, ms) / 1000);
  const pair = (size, unit, smallSize, smallUnit) => {
    const rest = Math.floor((seconds % size) / smallSize);
    return `${Math.floor(seconds / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ''}`;
  };
  if (seconds < 10) return `${(Math.floor(Math.max(0, ms) / 100) / 10).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return pair(60, 'min', 1, 's');
  return seconds < 86400 ? pair(3600, 'h', 60, 'min') : pair(86400, 'd', 3600, 'h');
}

/** A setting, which needs no tenths to show that it is running. */
export const term = (ms) => (ms < 10_000 ? `${ms / 1000} s` : duration(ms));

export const timeOfDay = (unixMs) => times.format(unixMs);
export const day = (unixMs) => days.format(unixMs);

/** A local time, with its date unless that is today. */
export function moment(unixMs) {
  const today = new Date(unixMs).toDateString() === new Date().toDateString();
  return today ? timeOfDay(unixMs) : `${day(unixMs)}, ${timeOfDay(unixMs)}`;
}

export const size = (bytes) =>
  bytes < 1024 ? `${bytes} B` : `${count(Math.round(bytes / 102.4) / 10)} KiB`;
