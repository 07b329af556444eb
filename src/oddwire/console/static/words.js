// Numbers, names and times, as the report writes them.

const PROTOCOLS = { 1: "icmp", 6: "tcp", 17: "udp", 58: "icmp6", 132: "sctp" };
const UNITS = ["B", "kB", "MB", "GB", "TB"];

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 0 });
export const rounded = (value) =>
  Math.abs(value) >= 100 ? number(value) : value.toLocaleString("en", { maximumSignificantDigits: 2 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capitalised(text).replace(/\.?$/, ".");
export const titled = (name) =>
  capitalised(name.replaceAll("_", " ")).replace(/^(Dns|Arp)\b/, (word) => word.toUpperCase());
export const protocol = (value) => PROTOCOLS[value] ?? value ?? "–";

export function bytes(count) {
  if (count === null) return "–";
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), UNITS.length - 1);
  return `${(count / 1000 ** power).toFixed(power ? 1 : 0)} ${UNITS[power]}`;
}

export const second = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");
export const minute = (time) => second(time).slice(0, 16);

const [DAY, MONTH] = [{ day: "numeric" }, { month: "short" }].map(
  (part) => new Intl.DateTimeFormat("en", { ...part, timeZone: "UTC" }),
);
export const briefly = (time) =>
  `${DAY.format(new Date(time))} ${MONTH.format(new Date(time))} ${minute(time).slice(11)}`;

export function period({ first_seen, last_seen }) {
  const [start, end] = [minute(first_seen), minute(last_seen)];
  if (start === end) return start;
  return `${start} to ${start.slice(0, 10) === end.slice(0, 10) ? end.slice(11) : end}`;
}
