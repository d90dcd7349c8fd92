// What the training form starts with.

import { get } from "../../api.js";
import { withoutEnding } from "../../files.js";

const PRICE_NAMES = [
  /^(sale|selling|sold)?.?price$/i,
  /price|preis|prix|precio|preço/i,
  /value|amount|(?<![a-z])rent|cost|fare|charges|salary/i,
];
const CLASS_NAME = /^(class|label|target|outcome|species|variety|diagnosis)(es|s)?$/i;
const MOST_CLASSES = 20;
const MOST_NAME_TRIES = 50;

export const canBeTarget = ({ type }) => type === "number" || type === "category";
const isCoded = ({ min, max }) => Number.isInteger(min) && Number.isInteger(max) && max - min < MOST_CLASSES;
const isZeroOrOne = ({ min, max }) => min === 0 && max === 1;

/**
 * The likeliest column to predict. In order of preference: one named like a price or a class; a last column of classes;
 * a first column of zeros and ones, if the last number is only a small code such as a rank; the last number.
 */
export function likelyTarget(columns) {
  const usable = columns.filter(canBeTarget);
  const numbers = usable.filter(({ type }) => type === "number");
  const named = (pattern, among) => among.filter(({ name }) => pattern.test(name));
  const [target] = [
    ...PRICE_NAMES.flatMap((pattern) => named(pattern, numbers)),
    ...named(PRICE_NAMES[0], usable),
    ...named(CLASS_NAME, usable),
    ...usable.slice(-1).filter(({ distinct }) => distinct <= MOST_CLASSES),
    ...usable
      .slice(0, 1)
      .filter((first) => isZeroOrOne(first) && isCoded(numbers.at(-1)) && !isZeroOrOne(numbers.at(-1))),
    ...numbers.slice(-1),
    usable.at(-1) ?? columns.at(-1),
  ];
  return target;
}

/** Classes that are written as small whole numbers would otherwise be taken for amounts. */
export const likelyKind = (column) =>
  isZeroOrOne(column) || (isCoded(column) && /^(class|label)$/i.test(column.name)) ? "logistic" : "auto";

/** A file's name as a valid name for a model. */
export function nameFromFile(name) {
  const plain = withoutEnding(name).normalize("NFKD").replace(/\p{M}/gu, "");
  return (
    plain
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+|-+$/g, "")
      .slice(0, 60) || "model"
  );
}

/** The table's name, with a number after it if a model of that name was trained on other columns. */
export async function likelyModelName({ name, columns }) {
  const [base, known] = [nameFromFile(name), new Set(columns.map((column) => column.name))];
  const { models } = await get("models?limit=10000");
  for (let number = 1; number <= MOST_NAME_TRIES; number++) {
    const candidate = number === 1 ? base : `${base}-${number}`;
    const model = models.find((each) => each.name === candidate);
    if (!model?.live) return candidate;
    const { target, features } = await get(`models/${candidate}/versions/live`);
    if (known.has(target) && features.every((feature) => known.has(feature.name))) return candidate;
  }
  return "";
}
