export const SERVICE = "http://127.0.0.1:8000";
export const MODEL = "example";
export const CURRENCY = "USD";

// Every visitor can read this, so it must be PRICEFIT_PREDICT_KEY and never PRICEFIT_API_KEY.
export const PREDICT_KEY = "public-example-key";
