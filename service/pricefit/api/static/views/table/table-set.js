// The tables of one page, and the corrections that are waiting to be applied to all of them.

import { reread, splitType } from "../../datasets.js";

/** `onChange` is awaited after each new reading. */
export function tableSet(datasets, onChange) {
  /** By column: a type that was chosen, and that the tables do not have yet. */
  const chosenTypes = new Map();
  let queue = Promise.resolve();

  /** Applies the read options and the chosen types. Calls run one after another, each on top of the last. */
  function correct({ types = [], ...options }) {
    const applying = queue.then(() => apply(options, new Map([...chosenTypes, ...types.map(splitType)])));
    queue = applying.catch(() => {});
    return applying;
  }

  async function apply(options, types) {
    if (!types.size && !Object.keys(options).length) return;
    const [before, changes] = [new Map(chosenTypes), { ...options, types: [...types].map((pair) => pair.join(":")) }];
    const fresh = [];
    for (const dataset of datasets) fresh.push(await reread(dataset, changes));
    datasets = fresh;
    for (const [name, type] of before) if (chosenTypes.get(name) === type) chosenTypes.delete(name);
    await onChange();
  }

  return {
    chosenTypes,
    correct,
    all: () => datasets,
    first: () => datasets[0],
    ids: () => (datasets.length > 1 ? datasets.map(({ id }) => id) : datasets[0].id),
  };
}
