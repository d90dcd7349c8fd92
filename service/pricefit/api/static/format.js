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

export const KINDS = { auto: "Most accurate", linear: "Straight line", logistic: "Classes", mlp: "Neural network" };
