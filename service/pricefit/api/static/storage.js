// What the browser remembers for the user. If its storage is full or switched off, the console works without it.

function memory(storage) {
  return (...names) => {
    const key = `pricefit.${JSON.stringify(names)}`;
    return {
      read: () => orNull(() => JSON.parse(storage().getItem(key))),
      write: (value) => orNull(() => storage().setItem(key, JSON.stringify(value))),
    };
  };
}

function orNull(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

export const inTab = memory(() => sessionStorage);
export const inBrowser = memory(() => localStorage);
