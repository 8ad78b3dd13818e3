// The pages work without this script. It helps the keyboard, and lets a narrow window stack the rows of a table.

const FOCUS_KEY = "focus";

function runQueryOnCtrlEnter() {
  document.querySelector("textarea[name=q]")?.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  });
}

// Sending a form loads a new page, which would start again from the top.
function keepFocusAcrossSubmit() {
  const controls = () => [...document.querySelectorAll("form :is(input:not([type=hidden]), select, textarea, button)")];
  document.addEventListener("submit", (event) => {
    const { name, selectionStart, selectionEnd } = controls().find((it) => it === document.activeElement) ?? {};
    const path = new URL(event.target.action).pathname;
    sessionStorage.setItem(FOCUS_KEY, JSON.stringify({ path, name: name ?? "", selectionStart, selectionEnd }));
  });
  const kept = JSON.parse(sessionStorage.getItem(FOCUS_KEY));
  sessionStorage.removeItem(FOCUS_KEY);
  if (kept?.path !== location.pathname) return;
  const control = controls().find((it) => it.name === kept.name);
  control?.focus();
  control?.setSelectionRange?.(kept.selectionStart, kept.selectionEnd);
}

function closePickerWhenLeft() {
  const picker = document.querySelector(".picker");
  if (!picker) return;
  for (const kind of ["click", "focusin"]) {
    document.addEventListener(kind, (event) => (picker.open &&= picker.contains(event.target)));
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !picker.open) return;
    picker.open = false;
    picker.querySelector("summary").focus();
  });
}

function addCopyButtons() {
  for (const command of document.querySelectorAll("textarea.command")) {
    const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
    button.ariaLive = "polite";
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(command.value);
        button.textContent = "Copied";
      } catch {
        command.select();
        command.focus();
        button.textContent = "Selected; now press Ctrl+C";
      }
    });
    button.addEventListener("focus", () => (button.textContent = "Copy"));
    command.after(button);
  }
}

// A stacked row has no column above it, so each cell gets its column's name.
function labelCells() {
  for (const table of document.querySelectorAll("table:not(.heat)")) {
    if (table.closest(".console")) continue;
    const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    for (const cell of table.querySelectorAll("tbody td")) cell.dataset.label = labels[cell.cellIndex];
    table.classList.add("stacks");
  }
}

runQueryOnCtrlEnter();
keepFocusAcrossSubmit();
closePickerWhenLeft();
addCopyButtons();
labelCells();
