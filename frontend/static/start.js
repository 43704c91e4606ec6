import start from "./{app.js}";

start({ module_or_path: "assets/{app.wasm}" }).catch((error) => {
  document.body.textContent = `DLQ Workbench could not start (${error}). Reload the page to try again.`;
});
