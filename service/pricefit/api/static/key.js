// The service's key, which lasts as long as the tab.

const STORED = "pricefit.key";
const dialog = document.querySelector("#key-dialog");
const forget = document.querySelector("#forget-key");
let asking = null;

export const key = () => sessionStorage.getItem(STORED);

/** Resolves to whether a key was given. Requests that were refused together share one dialog. */
export function askForKey() {
  return (asking ??= new Promise((resolve) => {
    const input = dialog.querySelector("input");
    dialog.querySelector("[role=alert]").hidden = !key();
    dialog.returnValue = input.value = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(STORED, input.value.trim());
      forget.hidden = !key();
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  }));
}

forget.hidden = !key();
forget.addEventListener("click", () => {
  sessionStorage.removeItem(STORED);
  location.reload();
});
