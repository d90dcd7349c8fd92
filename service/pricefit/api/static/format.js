// Numbers and times, as people read them. A value that is not known is a dash.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value === null || value === undefined ? "–" : format(value).replaceAll("-", "−"));
};

const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });
const orScientific = (format) => (value) =>
  value && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-4) ? scientific(value).toLowerCase() : format(value);

export const count = formatter({ maximumFractionDigits: 0 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });
export const amount = orScientific(
  formatter({ maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" }),
);
export const compact = orScientific(formatter({ notation: "compact", maximumSignificantDigits: 4 }));
export const signed = (value, format = amount) => (value > 0 ? "+" : "") + format(value);

/** A table's own value. Four digits stay together, since they are often a year. */
export const cell = (value) =>
  typeof value === "number"
    ? value.toLocaleString("en", { useGrouping: "min2", maximumSignificantDigits: 15 })
    : (value ?? "–");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const listed = (names) => new Intl.ListFormat("en").format(names);

export const rough = orScientific(formatter({ maximumSignificantDigits: 2 }));
export const PRICE_DIGITS = 4;

/** A format that rounds every amount at the place where this price's fourth digit is. */
export function roundedLike(price, currency = "") {
  const place = Math.floor(Math.log10(Math.abs(price) || 1)) + 1 - PRICE_DIGITS;
  const decimals = Math.min(12, Math.max(0, -place)) || 0;
  const plain = formatter({ minimumFractionDigits: decimals === 1 ? 2 : decimals });
  const sign = currency.length > 1 && /\p{L}$/u.test(currency) ? `${currency.toUpperCase()}\u00a0` : currency;
  return (value) => {
    const rounded = Math.round(value / 10 ** place) * 10 ** place;
    return `${rounded < 0 ? "−" : ""}${sign}${plain(Number(Math.abs(rounded).toFixed(decimals)))}`;
  };
}

/** A column's name as words: "sqft_living" and "LotArea" become "sqft living" and "Lot Area". */
export const words = (name) => name.replace(/(?<=[^_])_(?=[^_])|(?<=\p{Ll})(?=\p{Lu}\p{Ll})/gu, " ");

/** A field's value, where null is a blank cell. */
export const fact = (value) => (value === null ? "none" : cell(value));

export const day = (iso) => new Date(iso).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

/** Months since the year 0, from "2024-07". `month` is the reverse, as "Jul 2024". */
export const monthNumber = (period) => 12 * Number(period.slice(0, 4)) + Number(period.slice(5)) - 1;
export const month = (number) =>
  `${new Date(2000, number % 12).toLocaleDateString("en", { month: "short" })} ${Math.floor(number / 12)}`;

export function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 1) return "under 1 s";
  return seconds < 60 ? `${seconds} s` : `${count(Math.floor(seconds / 60))} min ${seconds % 60} s`;
}
